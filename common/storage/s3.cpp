#include "common/storage/s3.h"

#include <pugixml.hpp>

#include "common/base/system.h"
#include "common/base/text.h"
#include "common/storage/http_object.h"
#include "common/storage/location.h"
#include "common/storage/retry.h"
#include "common/storage/s3_call.h"

namespace tarmill::storage {
namespace {

constexpr std::size_t kMaxListedNames = 4'000'000;

// `shardtool` has no recipe, so a variable does the same as the option. GDAL reads it too.
HttpRequest with_payer(HttpRequest request, const StorageOptions& options) {
  if (options.requester_pays || environment("AWS_REQUEST_PAYER") == "requester")
    request.headers.emplace_back("x-amz-request-payer: requester");
  return request;
}

}  // namespace

std::unique_ptr<Object> open_s3(const std::string& name, const StorageOptions& options) {
  const S3Name parts = split_s3_name(name);
  const std::string target = "/" + percent_encoded(parts.key, "/");
  const auto caller = [bucket = parts.bucket, target, options](HttpRequest request,
                                                               const std::stop_token& stop) {
    return call_bucket(bucket, target, with_payer(std::move(request), options), stop);
  };
  return open_url(s3_endpoint() + " " + name, name, caller, options);
}

std::vector<std::string> list_s3(const std::string& folder, const std::string& prefix,
                                 const StorageOptions& options, const std::stop_token& stop) {
  constexpr std::size_t kMaxPageBytes = 4 << 20;
  const S3Name parts = split_s3_name(name_in(folder, ""));
  const HttpRequest request =
      with_payer({.name = folder, .timeout_seconds = options.timeout_seconds}, options);
  std::vector<std::string> names;
  for (std::string token;;) {
    // The parameters have the order and the escapes of the text that is signed.
    const std::string query =
        fmt::format("/?{}delimiter=%2F&list-type=2&prefix={}",
                    token.empty() ? "" : "continuation-token=" + percent_encoded(token) + "&",
                    percent_encoded(parts.key + prefix));
    const auto page = with_retries<NotFound>(options.for_first_contact(), stop, [&] {
      return read_xml(*call_bucket(parts.bucket, query, request, stop), kMaxPageBytes, stop);
    });
    const pugi::xml_node result = page.child("ListBucketResult");
    if (result.empty())
      throw DataError("{}: the answer is no listing. Check the endpoint.", folder);
    for (const pugi::xml_node entry : result.children("Contents")) {
      const std::string_view key = entry.child_value("Key");
      if (key.size() > parts.key.size()) names.emplace_back(key.substr(parts.key.size()));
    }
    const std::string next = result.child_value("NextContinuationToken");
    if (!result.child("IsTruncated").text().as_bool()) return names;
    if (next.empty() || next == token || names.size() > kMaxListedNames) {
      throw DataError("{}: its listing does not end. Name the shards with a brace range.", folder);
    }
    token = next;
  }
}

}  // namespace tarmill::storage
