#include "common/storage/s3_call.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/storage/aws_account.h"
#include "common/storage/aws_provider.h"
#include "common/storage/http_object.h"
#include "common/storage/secrets.h"

namespace tarmill::storage {
namespace {

constexpr std::string_view kS3Prefix = "s3://";

bool is_name_part(std::string_view text, std::string_view extra) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return is_alphanumeric(c) || is_among(c, extra);
  });
}

struct BucketAnswer {
  std::unique_ptr<HttpCall> call;
  std::string error_code;  // Only the code: the rest of the body may repeat key and signature.

  [[nodiscard]] bool is_failure() const {
    return call->status() >= 300 && call->status() != kRangeNotSatisfiable;
  }
  [[nodiscard]] bool is_denial() const {
    return call->is_refused() && call->status() != 404 && call->status() != 410;
  }
};

HttpRequest signed_with(const AwsCredentials& credentials, const std::string& region,
                        HttpRequest request) {
  if (credentials.empty()) return request;
  request.signer = {.region = region, .key = credentials.key, .secret = credentials.secret};
  request.headers.emplace_back("x-amz-content-sha256: UNSIGNED-PAYLOAD");
  if (!credentials.session_token.empty()) {
    request.headers.push_back("x-amz-security-token: " + credentials.session_token);
  }
  return request;
}

// Sends the request again if the answer says that the bucket is in another region.
BucketAnswer ask_bucket(const std::string& bucket, const std::string& target, HttpRequest request,
                        const AwsAccount::Access& access, const std::stop_token& stop) {
  request.follows_redirects = false;  // A signature is good for one host.
  request.certificates = access.config->certificates;
  const auto send_to = [&](const std::string& region) {
    request.url = access.config->url_of(bucket, region) + target;
    return std::make_unique<HttpCall>(signed_with(access.credentials, region, request), stop);
  };
  const std::string assumed = AwsAccount::instance().region_of(bucket);
  BucketAnswer answer{.call = send_to(assumed)};
  const std::string region = answer.call->header("x-amz-bucket-region").value_or("");
  if (answer.is_failure() && region != assumed && is_name_part(region, "-")) {
    AwsAccount::instance().learn_region(bucket, region);
    answer.call = send_to(region);
  }
  if (answer.is_failure()) {
    const std::string code =
        read_xml(*answer.call, 64 << 10, stop).child("Error").child_value("Code");
    if (is_name_part(code, ".")) answer.error_code = code;
  }
  return answer;
}

bool says_expired(const BucketAnswer& answer, const AwsCredentials& credentials) {
  const std::string& code = answer.error_code;
  // Some stores forget temporary keys once they expire. Lasting keys that are unknown may be so new
  // that the store has yet to learn of them.
  const bool is_temporary = !credentials.session_token.empty() || credentials.seconds_left() <= 0;
  const bool is_forgotten =
      is_temporary && (code == "InvalidAccessKeyId" || code == "InvalidTokenId");
  return code == "ExpiredToken" || code == "TokenRefreshRequired" || is_forgotten;
}

// Why the provider failed, if it did, and the cure.
std::string advice_on(const AwsAccount::Access& access) {
  std::string cure = cure_for_credentials(*access.config);
  if (access.failure.empty()) return cure;
  return fmt::format("The AWS credentials provider failed: {}{} {}", access.failure,
                     access.failure.ends_with('.') ? "" : ".", cure);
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

std::string s3_endpoint() { return AwsAccount::instance().config()->endpoint; }

pugi::xml_document read_xml(HttpCall& call, std::size_t max_bytes, const std::stop_token& stop) {
  Bytes body(max_bytes);
  pugi::xml_document document;
  document.load_buffer(body.data(), call.fill(body, stop).size());
  return document;
}

std::unique_ptr<HttpCall> call_bucket(const std::string& bucket, const std::string& target,
                                      HttpRequest request, const std::stop_token& stop) {
  AwsAccount& account = AwsAccount::instance();
  const AwsAccount::Wait wait{.seconds = request.timeout_seconds, .stop = stop};
  AwsAccount::Access access = account.access(!request.is_read(), wait);
  BucketAnswer answer = ask_bucket(bucket, target, request, access, stop);
  const auto try_again_with = [&](AwsAccount::Access next) {
    const bool is_new = next.credentials != access.credentials;
    access = std::move(next);
    if (is_new) answer = ask_bucket(bucket, target, request, access, stop);
  };
  if (answer.is_denial() && access.credentials.empty()) try_again_with(account.access(true, wait));
  if (says_expired(answer, access.credentials))
    try_again_with(account.renew(access.credentials, wait));

  if (says_expired(answer, access.credentials)) {
    throw ExpiredCredentials(
        "{}: the AWS credentials have expired ({}), and could not be renewed. {} Then run the same "
        "command again.",
        request.name, answer.error_code, advice_on(access));
  }
  if (answer.is_failure()) {
    answer.call->require_success(access.credentials.empty()
                                     ? advice_on(access)
                                     : "Check the AWS credentials, and what they may do. A "
                                       "requester-pays bucket needs data.requester_pays=true.",
                                 answer.error_code);
  }
  return std::move(answer.call);
}

}  // namespace tarmill::storage
