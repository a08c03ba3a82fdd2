#include "common/storage/http_object.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/storage/location.h"
#include "common/storage/retry.h"
#include "common/storage/secrets.h"
#include "common/storage/signed_url.h"

namespace tarmill::storage {
namespace {

constexpr int kPartialContent = 206;

/// What a response says of the object, and of where in it the body starts.
struct ResponseInfo {
  std::optional<std::int64_t> size;
  std::int64_t start = 0;
  std::int64_t modified = 0;
  std::string etag;
};

ResponseInfo info_of(const HttpCall& call) {
  ResponseInfo info{.modified = call.modified(), .etag = call.header("ETag").value_or("")};
  if (info.etag.starts_with("W/")) info.etag.erase(0, 2);
  if (call.status() == kRangeNotSatisfiable) {
    info.size = 0;
  } else if (call.status() == kPartialContent) {
    const std::string range = call.header("Content-Range").value_or("");  // bytes 0-9/100
    const std::size_t first = range.find(' ') + 1;
    info.start = parse_integer(range.substr(first, range.find('-') - first)).value_or(-1);
    info.size = parse_integer(range.substr(range.find('/') + 1));
  } else {
    info.size = parse_integer(call.header("Content-Length").value_or(""));
  }
  return info;
}

class HttpObject final : public Object {
 public:
  HttpObject(std::string url, std::string name, HttpCaller caller, const StorageOptions& options,
             const std::optional<ListedObject>& listed)
      : request_{.url = std::move(url),
                 .name = std::move(name),
                 .timeout_seconds = options.timeout_seconds},
        caller_(std::move(caller)),
        options_(options),
        initial_(listed ? ResponseInfo{.size = static_cast<std::int64_t>(listed->size)}
                        : with_retries<NotFound>(options.for_first_contact(), {},
                                                 [&] { return fetch_info(); })),
        has_ranges_(listed ? listed->has_ranges : initial_.size.has_value()),
        tag_(hash_bytes(bytes_of(initial_.etag),
                        hash_bytes(bytes_of(without_signature(request_.url))))) {}

  [[nodiscard]] const std::string& name() const override { return request_.name; }
  [[nodiscard]] bool has_ranges() const override { return has_ranges_; }

  void lose_patience() override {
    options_.patience_seconds = std::min(options_.patience_seconds, kBriefPatienceSeconds);
  }

  [[nodiscard]] Identity identity() const override {
    return {.size = static_cast<std::uint64_t>(initial_.size.value_or(0)),
            .modified_ns = initial_.etag.empty() ? initial_.modified * 1'000'000'000 : 0,
            .tag = tag_};
  }

  void read(std::uint64_t offset, std::span<std::uint8_t> into,
            const std::stop_token& stop) const override {
    if (into.empty()) return;
    if (offset + into.size() > identity().size) {
      throw DataError("{}: ends at byte {}, too early. Copy it again.", name(), identity().size);
    }
    Download download(*this, offset, offset + into.size());
    download.fill(into, stop);
  }

  [[nodiscard]] std::unique_ptr<Stream> stream() const override {
    return std::make_unique<Download>(*this, 0, initial_.size);
  }

  [[nodiscard]] std::unique_ptr<Stream> stream_range(std::uint64_t start,
                                                     std::uint64_t end) const override {
    return std::make_unique<Download>(*this, start, end);
  }

 private:
  /// Streams the bytes up to `end`, over as many requests as it takes.
  class Download final : public Stream {
   public:
    Download(const HttpObject& object, std::uint64_t start, std::optional<std::uint64_t> end)
        : object_(object), reached_(start), end_(end) {}

    std::size_t read(std::span<std::uint8_t> into, const std::stop_token& stop) override {
      if (reached_ == end_) return 0;
      if (end_) into = into.first(std::min(into.size(), *end_ - reached_));
      return with_retries(object_.options_, stop, [&] {
        auto call = call_ ? std::move(call_) : object_.call_from(reached_, end_, stop);
        const std::size_t got = call->read(into, stop);
        if (got == 0 && end_) object_.throw_ended_early();
        reached_ += got;
        call_ = std::move(call);
        return got;
      });
    }

   private:
    const HttpObject& object_;
    std::uint64_t reached_;
    const std::optional<std::uint64_t> end_;
    std::unique_ptr<HttpCall> call_;  // Dropped when it fails.
  };

  [[noreturn]] void throw_ended_early() const {
    throw Outage(name() + ": the server's answer ends early. Check the server.");
  }

  [[nodiscard]] ResponseInfo try_head_request() const {
    HttpRequest request = request_;
    request.method = "HEAD";
    try {
      return info_of(*caller_(request, {}));
    } catch (const IoError&) {
      return {};
    }
  }

  // Falls back from HEAD to a one-byte GET: a signed URL is good for GET alone, and only a body
  // says why a request was refused.
  [[nodiscard]] ResponseInfo fetch_info() const {
    if (ResponseInfo info = try_head_request(); info.size > 0) return info;
    HttpRequest request = request_;
    request.range = "0-0";
    return info_of(*caller_(request, {}));
  }

  [[nodiscard]] std::unique_ptr<HttpCall> call_from(std::uint64_t offset,
                                                    std::optional<std::uint64_t> end,
                                                    const std::stop_token& stop) const {
    HttpRequest request = request_;
    if (end) request.range = fmt::format("{}-{}", offset, *end - 1);
    auto call = caller_(std::move(request), stop);
    const ResponseInfo info = info_of(*call);
    if (has_changed(info)) throw_changed(*this);
    if (info.start < 0 || std::cmp_greater(info.start, offset)) {
      throw IoError("{}: the server sends another range than it is asked for.", name());
    }
    // A server with ranges may still answer 200 when the range covers the whole object.
    if (call->status() != kPartialContent && (offset > 0 || end != initial_.size))
      has_ranges_ = false;

    std::array<std::uint8_t, 16 << 10> unwanted;  // NOLINT(*-member-init)
    for (std::uint64_t left = offset - static_cast<std::uint64_t>(info.start); left > 0;) {
      const std::size_t got =
          call->read(std::span(unwanted).first(std::min(left, unwanted.size())), stop);
      if (got == 0) throw_ended_early();
      left -= got;
    }
    return call;
  }

  [[nodiscard]] bool has_changed(const ResponseInfo& now) const {
    if (now.size && initial_.size && now.size != initial_.size) return true;
    if (!now.etag.empty() && !initial_.etag.empty()) return now.etag != initial_.etag;
    return now.modified != 0 && initial_.modified != 0 && now.modified != initial_.modified;
  }

  const HttpRequest request_;
  const HttpCaller caller_;
  StorageOptions options_;
  const ResponseInfo initial_;
  mutable std::atomic<bool> has_ranges_;
  const std::uint64_t tag_;
};

}  // namespace

std::unique_ptr<Object> open_url(std::string url, std::string name, HttpCaller caller,
                                 const StorageOptions& options,
                                 const std::optional<ListedObject>& listed) {
  return std::make_unique<HttpObject>(std::move(url), std::move(name), std::move(caller), options,
                                      listed);
}

std::unique_ptr<Object> open_http(const std::string& name, const StorageOptions& options) {
  const auto send = [](HttpRequest request, const std::stop_token& stop) {
    auto call = std::make_unique<HttpCall>(std::move(request), stop);
    if (call->status() != kRangeNotSatisfiable) {
      call->require_success("Put the login in ~/.netrc or in the URL, or renew a signed URL.");
    }
    return call;
  };
  // People paste names with spaces and accents, which a URL may not hold.
  return open_url(percent_encoded(name, "%:/?#[]@!$&'()*+,;="), without_secrets(name), send,
                  options);
}

}  // namespace tarmill::storage
