#include "common/storage/s3_folder.h"

#include <cmath>
#include <sstream>

#include "common/base/clock.h"
#include "common/base/parallel.h"
#include "common/storage/http_object.h"
#include "common/storage/location.h"
#include "common/storage/s3.h"
#include "common/storage/s3_call.h"

namespace tarmill::storage {
namespace {

// S3 takes up to 10,000 parts, and all but the last must have 5 MiB or more.
constexpr std::uint64_t kPartBytes = 8 << 20;
constexpr std::uint64_t kMaxParts = 10'000;
constexpr int kPartsAtOnce = 4;
constexpr std::size_t kMaxAnswerBytes = 4 << 20;

// Spares a long transfer from starting again because of one dropped request.
template <class Action>
auto with_quick_retries(const std::stop_token& stop, const Action& action) {
  constexpr int kTries = 4;
  for (int tried = 1;; ++tried) {
    try {
      return action();
    } catch (const Outage& outage) {
      if (tried == kTries) throw;
      if (!sleep_for(outage.pause_seconds() + std::ldexp(0.05, tried), stop)) throw Cancelled();
    }
  }
}

std::string list_of_parts(const std::vector<std::string>& etags) {
  pugi::xml_document document;
  pugi::xml_node parts = document.append_child("CompleteMultipartUpload");
  for (std::size_t i = 0; i < etags.size(); ++i) {
    pugi::xml_node part = parts.append_child("Part");
    part.append_child("PartNumber").text() = i + 1;
    part.append_child("ETag").text() = etags[i].c_str();
  }
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return text.str();
}

// The parameters of every query here have the order and the escapes of the text that is signed.
class S3Folder final : public WritableFolder {
 public:
  S3Folder(std::string name, double timeout_seconds)
      : name_(std::move(name)),
        root_(split_s3_name(name_in(name_, ""))),
        timeout_seconds_(timeout_seconds) {}

  [[nodiscard]] const std::string& name() const override { return name_; }

  [[nodiscard]] std::vector<std::string> list(const std::string& subfolder,
                                              const std::stop_token& stop) const override {
    const StorageOptions once{.timeout_seconds = timeout_seconds_, .patience_seconds = 0};
    auto names = with_quick_retries(
        stop, [&] { return list_s3(name_in(name_, subfolder), "", once, stop); });
    std::ranges::sort(names);
    return names;
  }

  [[nodiscard]] std::span<std::uint8_t> read(const std::string& path, std::uint64_t offset,
                                             std::span<std::uint8_t> into,
                                             const std::stop_token& stop) const override {
    HttpRequest request = request_for("GET", path);
    request.range = fmt::format("{}-{}", offset, offset + into.size() - 1);
    return with_quick_retries(stop, [&] {
      const auto call = call_bucket(root_.bucket, target_of(path), request, stop);
      return call->status() == kRangeNotSatisfiable ? into.first(0) : call->fill(into, stop);
    });
  }

  void write(const std::string& path, const FileContent& content,
             const std::stop_token& stop) const override {
    if (content.size <= kPartBytes) {
      Bytes body(content.size);
      content.read(0, body);
      send("PUT", path, "", body, stop);
      return;
    }
    const std::string upload =
        "uploadId=" + percent_encoded(post(path, "?uploads=", "", "UploadId", stop));
    const std::uint64_t part_bytes = std::max(kPartBytes, content.size / kMaxParts + 1);
    std::vector<std::string> etags((content.size + part_bytes - 1) / part_bytes);
    for_each_in_parallel(etags.size(), kPartsAtOnce, [&](std::size_t i) {
      Bytes body(std::min(part_bytes, content.size - i * part_bytes));
      content.read(i * part_bytes, body);
      const std::string query = fmt::format("?partNumber={}&{}", i + 1, upload);
      etags[i] = send("PUT", path, query, body, stop)->header("ETag").value_or("");
    });
    post(path, "?" + upload, list_of_parts(etags), "ETag", stop);
  }

  void remove(const std::string& path, const std::stop_token& stop) const override {
    send("DELETE", path, "", {}, stop);
  }

  // One page of a thousand uploads is enough, since a later call gets the rest.
  void abort_writes(const std::string& subfolder,
                    const std::function<bool(const std::string&)>& is_abandoned,
                    const std::stop_token& stop) const override {
    const std::string prefix = root_.key + subfolder + "/";
    const std::string target = fmt::format("/?prefix={}&uploads=", percent_encoded(prefix));
    const auto page =
        read_xml(*call_bucket(root_.bucket, target, request_for("GET", subfolder), stop),
                 kMaxAnswerBytes, stop);
    for (const pugi::xml_node upload : page.document_element().children("Upload")) {
      const std::string key = upload.child_value("Key");
      if (!key.starts_with(prefix) || !is_abandoned(key.substr(prefix.size()))) continue;
      send("DELETE", key.substr(root_.key.size()),
           "?uploadId=" + percent_encoded(upload.child_value("UploadId")), {}, stop);
    }
  }

 private:
  [[nodiscard]] std::string target_of(const std::string& path) const {
    return "/" + percent_encoded(root_.key + path, "/");
  }

  [[nodiscard]] HttpRequest request_for(const char* method, const std::string& path) const {
    return {.name = name_in(name_, path), .method = method, .timeout_seconds = timeout_seconds_};
  }

  // NOLINTNEXTLINE(modernize-use-nodiscard): most answers have nothing to read.
  std::unique_ptr<HttpCall> send(const char* method, const std::string& path,
                                 const std::string& query, ByteView body,
                                 const std::stop_token& stop) const {
    HttpRequest request = request_for(method, path);
    request.body = body;
    request.headers.emplace_back("Content-Type: application/octet-stream");
    return with_quick_retries(
        stop, [&] { return call_bucket(root_.bucket, target_of(path) + query, request, stop); });
  }

  // Returns a field of the answer. S3 may send the status 200 first, and an error afterwards.
  // NOLINTNEXTLINE(modernize-use-nodiscard): that the field is there may be all that matters.
  std::string post(const std::string& path, const std::string& query, const std::string& body,
                   const char* field, const std::stop_token& stop) const {
    const auto answer =
        read_xml(*send("POST", path, query, bytes_of(body), stop), kMaxAnswerBytes, stop);
    std::string value = answer.document_element().child_value(field);
    if (!value.empty()) return value;
    throw Outage(fmt::format("{}: the upload failed with '{}'. Check the server.",
                             name_in(name_, path), answer.child("Error").child_value("Code")));
  }

  const std::string name_;
  const S3Name root_;  // Its key is empty, or ends in a slash.
  const double timeout_seconds_;
};

}  // namespace

std::unique_ptr<WritableFolder> open_s3_folder(const std::string& name, double timeout_seconds) {
  return std::make_unique<S3Folder>(name, timeout_seconds);
}

}  // namespace tarmill::storage
