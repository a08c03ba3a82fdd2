#include "common/storage/s3_call.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "common/base/clock.h"
#include "common/base/system.h"
#include "common/base/text.h"
#include "common/storage/aws_config.h"
#include "common/storage/http_object.h"
#include "common/storage/secrets.h"

namespace tarmill::storage {
namespace {

constexpr std::string_view kS3Prefix = "s3://";

/// The process's AWS config. It is read again now and then, so that renewed credentials are used.
class AwsAccount {
 public:
  static AwsAccount& instance() {
    static AwsAccount account;
    return account;
  }

  AwsConfig config_for(const std::string& bucket) {
    constexpr double kLifeSeconds = 10;
    const std::scoped_lock lock(mutex_);
    if (age_.seconds() > kLifeSeconds) {
      age_.restart();
      try {
        config_ = read_aws_config(environment);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
        // The file is being rewritten, and the old config may still serve.
      }
    }
    AwsConfig config = config_;
    if (regions_.contains(bucket)) config.region = regions_[bucket];
    return config;
  }

  void learn_region(const std::string& bucket, const std::string& region) {
    const std::scoped_lock lock(mutex_);
    regions_[bucket] = region;
  }

 private:
  std::mutex mutex_;
  AwsConfig config_ = read_aws_config(environment);
  Stopwatch age_;
  std::map<std::string, std::string> regions_;
};

bool is_name_part(std::string_view text, std::string_view extra) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return is_alphanumeric(c) || is_among(c, extra);
  });
}

std::unique_ptr<HttpCall> send_signed(HttpRequest request, const AwsConfig& config,
                                      const std::stop_token& stop) {
  request.follows_redirects = false;  // A signature is good for one host.
  request.certificates = config.certificates;
  if (!config.key.empty()) {
    request.signer = {.region = config.region, .key = config.key, .secret = config.secret};
    request.headers.emplace_back("x-amz-content-sha256: UNSIGNED-PAYLOAD");
    if (!config.session_token.empty()) {
      request.headers.push_back("x-amz-security-token: " + config.session_token);
    }
  }
  return std::make_unique<HttpCall>(std::move(request), stop);
}

}  // namespace

S3Name split_s3_name(const std::string& name) {
  const std::size_t slash = std::min(name.find('/', kS3Prefix.size()), name.size());
  S3Name parts{.bucket = name.substr(kS3Prefix.size(), slash - kS3Prefix.size()),
               .key = name.substr(std::min(slash + 1, name.size()))};
  if (!is_name_part(parts.bucket, ".-_")) {
    throw UsageError("{}: expected s3://BUCKET/KEY. Credentials belong in the AWS variables.",
                     without_secrets(name));
  }
  return parts;
}

std::string s3_endpoint() { return AwsAccount::instance().config_for("").endpoint; }

pugi::xml_document read_xml(HttpCall& call, std::size_t max_bytes, const std::stop_token& stop) {
  Bytes body(max_bytes);
  pugi::xml_document document;
  document.load_buffer(body.data(), call.fill(body, stop).size());
  return document;
}

std::unique_ptr<HttpCall> call_bucket(const std::string& bucket, const std::string& target,
                                      HttpRequest request, const std::stop_token& stop) {
  AwsConfig config = AwsAccount::instance().config_for(bucket);
  request.url = config.url_of(bucket) + target;
  auto call = send_signed(request, config, stop);
  const std::string region = call->header("x-amz-bucket-region").value_or("");
  if (call->status() >= 300 && region != config.region && is_name_part(region, "-")) {
    AwsAccount::instance().learn_region(bucket, config.region = region);
    request.url = config.url_of(bucket) + target;
    call = send_signed(request, config, stop);
  }
  if (call->status() >= 300 && call->status() != kRangeNotSatisfiable) {
    // Report only the error code: the rest of the body may repeat the key and the signature.
    const std::string code = read_xml(*call, 64 << 10, stop).child("Error").child_value("Code");
    call->require_success(config.key.empty()
                              ? "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
                              : "Check the AWS credentials, and what they may read.",
                          is_name_part(code, ".") ? code : "");
  }
  return call;
}

}  // namespace tarmill::storage
