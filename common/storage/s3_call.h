#pragma once

#include <memory>
#include <pugixml.hpp>
#include <string>

#include "common/storage/http_call.h"

/// One request to a bucket, with the user's credentials.
namespace tarmill::storage {

struct S3Name {
  std::string bucket;
  std::string key;
};

/// The credentials have expired and cannot be renewed. It is no `IoError`, so it is not retried.
class ExpiredCredentials : public ErrorKind<ExitStatus::failed> {
  using ErrorKind::ErrorKind;
};

/// Throws `UsageError` unless `name` is `s3://BUCKET/KEY`.
[[nodiscard]] S3Name split_s3_name(const std::string& name);

/// The URL of the user's S3 service; empty for Amazon's.
[[nodiscard]] std::string s3_endpoint();

/// Signs and sends `request`, and throws as `HttpCall::require_success` does, or
/// `ExpiredCredentials`. `target` is what follows the bucket in the URL.
[[nodiscard]] std::unique_ptr<HttpCall> call_bucket(const std::string& bucket,
                                                    const std::string& target, HttpRequest request,
                                                    const std::stop_token& stop);

/// Parses up to `max_bytes` of the answer. The document is empty if they are not XML.
[[nodiscard]] pugi::xml_document read_xml(HttpCall& call, std::size_t max_bytes,
                                          const std::stop_token& stop);

}  // namespace tarmill::storage
