#include "common/storage/aws_config.h"

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace tarmill::storage {
namespace {

std::string first_of(std::initializer_list<std::string> values) {
  for (const std::string& value : values) {
    if (!value.empty()) return value;
  }
  return "";
}

AwsCredentials keys_in(const AwsProfile& profile) {
  // The AWS command line also takes the variables' spelling, and the library does not.
  const auto get = [&](const char* name) {
    return first_of({profile.get(lower_case(name).c_str()), profile.get(name)});
  };
  return {.key = get("AWS_ACCESS_KEY_ID"),
          .secret = get("AWS_SECRET_ACCESS_KEY"),
          .session_token = get("AWS_SESSION_TOKEN")};
}

AwsSource source_of(const AwsConfig& config, const Variables& variable) {
  const auto has = [&](const char* key) { return !config.profile.get(key).empty(); };
  if (variable("AWS_ACCESS_KEY_ID")) return AwsSource::variables;
  if (has("role_arn") &&
      (has("source_profile") || has("credential_source") || has("web_identity_token_file")))
    return AwsSource::role;
  if (!keys_in(config.profile).empty()) return AwsSource::profile_keys;
  if (has("credential_process")) return AwsSource::process;
  if (has("sso_account_id")) return AwsSource::sso;
  if (variable("AWS_WEB_IDENTITY_TOKEN_FILE")) return AwsSource::web_identity;
  if (variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
      variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"))
    return AwsSource::container;
  return config.allows_instance_metadata ? AwsSource::instance : AwsSource::none;
}

AddressingStyle addressing_style_in(const AwsProfile& profile) {
  const std::string style = profile.get_for_s3("addressing_style");
  if (style.empty() || style == "auto") return AddressingStyle::automatic;
  if (style == "path") return AddressingStyle::path;
  if (style == "virtual") return AddressingStyle::virtual_host;
  throw UsageError("the AWS profile {} has the addressing_style '{}'. Write auto, path or virtual.",
                   profile.name(), printable(style));
}

}  // namespace

double AwsCredentials::seconds_left() const {
  return expiry - Seconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string AwsConfig::url_of(const std::string& bucket, const std::string& bucket_region) const {
  std::string url = endpoint.empty() ? fmt::format("https://s3.{}.amazonaws.com{}", bucket_region,
                                                   bucket_region.starts_with("cn-") ? ".cn" : "")
                                     : endpoint.substr(0, endpoint.find_last_not_of('/') + 1);
  // Amazon's certificate covers only names of one label.
  const bool is_in_host = addressing_style == AddressingStyle::automatic
                              ? endpoint.empty() && bucket.find('.') == std::string::npos
                              : addressing_style == AddressingStyle::virtual_host;
  if (!is_in_host) return url + "/" + bucket;
  const std::size_t scheme_end = url.find("://");
  return url.insert(scheme_end == std::string::npos ? 0 : scheme_end + 3, bucket + ".");
}

AwsConfig read_aws_config(const Variables& variable) {
  const auto get = [&](const char* name) {
    return std::string(trimmed(variable(name).value_or("")));
  };
  const AwsProfile profile(variable);
  AwsConfig config{
      .profile = profile,
      .region = first_of(
          {get("AWS_REGION"), get("AWS_DEFAULT_REGION"), profile.get("region"), "us-east-1"}),
      .endpoint = first_of({get("AWS_ENDPOINT_URL_S3"), get("AWS_ENDPOINT_URL"),
                            profile.get_for_s3("endpoint_url"), profile.get("endpoint_url")}),
      .certificates = first_of({get("AWS_CA_BUNDLE"), profile.get("ca_bundle"),
                                get("CURL_CA_BUNDLE"), get("SSL_CERT_FILE")}),
      .addressing_style = addressing_style_in(profile),
      .allows_instance_metadata =
          lower_case(first_of({get("AWS_EC2_METADATA_DISABLED"), "false"})) == "false"};
  config.source = source_of(config, variable);
  if (config.source == AwsSource::variables) {
    config.keys = {.key = get("AWS_ACCESS_KEY_ID"),
                   .secret = get("AWS_SECRET_ACCESS_KEY"),
                   .session_token = get("AWS_SESSION_TOKEN")};
  } else if (config.source == AwsSource::profile_keys) {
    config.keys = keys_in(profile);
  }
  if (!config.keys.empty() && config.keys.secret.empty()) {
    throw UsageError(
        "there is an AWS access key, but no secret for it. Set AWS_SECRET_ACCESS_KEY.");
  }
  return config;
}

}  // namespace tarmill::storage
