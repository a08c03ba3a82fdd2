#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/bytes.h"
#include "common/storage/host_record.h"
#include "common/storage/object.h"

namespace tarmill::storage {

struct HttpRequest {
  /// The credentials for AWS Signature Version 4.
  struct Signer {
    std::string region;
    std::string key;
    std::string secret;
  };

  std::string url;
  std::string name;  // What messages call the object.
  std::string method = "GET";
  ByteView body;      // What a PUT or a POST sends. It must outlive the call.
  std::string range;  // `FIRST-LAST`, or empty for all.
  std::vector<std::string> headers;
  std::optional<Signer> signer;
  std::string certificates;  // A CA bundle to use in place of the system's.
  bool follows_redirects = true;
  double timeout_seconds = 0;  // The longest wait in which no byte moves.

  [[nodiscard]] bool is_read() const { return method == "GET" || method == "HEAD"; }
};

/// The scheme, host and port of `url`; empty if it is no URL.
[[nodiscard]] std::string origin_of(const std::string& url);

/// One request, whose body is read as it comes. Its connection serves a later call, if the body
/// was read to the end. A failure of the network is an `IoError`, or an `Outage` if the server has
/// ever answered.
class HttpCall final : public Stream {
 public:
  /// Returns once the headers have come. While the server has asked for a pause, it sends nothing
  /// and throws an `Outage`.
  HttpCall(HttpRequest request, const std::stop_token& stop);
  HttpCall(const HttpCall&) = delete;
  HttpCall& operator=(const HttpCall&) = delete;
  ~HttpCall() override;

  [[nodiscard]] int status() const;
  [[nodiscard]] std::optional<std::string> header(const char* name) const;
  /// The `Last-Modified` time in Unix seconds; 0 if unknown.
  [[nodiscard]] std::int64_t modified() const;
  /// The URL of a redirect that was not followed.
  [[nodiscard]] std::optional<std::string> redirect() const;
  /// Whether the status says that the object is absent, or that we may not read it.
  [[nodiscard]] bool is_refused() const;

  /// Throws `NotFound`, `Outage` or `IoError` unless the status is a success. `detail` is the
  /// server's code for the cause, and `cure_for_denial` says how this scheme is given credentials.
  void require_success(std::string_view cure_for_denial, std::string_view detail = "") const;

  std::size_t read(std::span<std::uint8_t> into, const std::stop_token& stop) override;

 private:
  class Connection;

  void set_options();
  void note_answer() const;
  void await_bytes(const std::stop_token& stop);
  /// Takes body bytes from libcurl. Returns false if libcurl must offer them again later.
  bool receive(ByteView bytes);

  const HttpRequest request_;
  HostRecord& host_;
  std::unique_ptr<Connection> connection_;
  std::span<std::uint8_t> unfilled_;  // What is left of a waiting read's buffer.
  Bytes buffered_;                    // Bytes that came while no read was waiting.
  std::size_t buffered_start_ = 0;    // The first unread byte of `buffered_`.
  std::uint64_t received_ = 0;
  bool is_paused_ = false;
  bool ended_ = false;
  std::string failure_;
};

}  // namespace tarmill::storage
