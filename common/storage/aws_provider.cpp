#include "common/storage/aws_provider.h"

#include <aws/auth/credentials.h>
#include <aws/http/proxy.h>
#include <aws/io/channel_bootstrap.h>
#include <aws/io/event_loop.h>
#include <aws/io/host_resolver.h>
#include <aws/io/tls_channel_handler.h>

#include <future>
#include <mutex>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace tarmill::storage {
namespace {

template <class Object>
using AwsHandle = std::shared_ptr<Object>;

[[noreturn]] void throw_aws_error(int code = aws_last_error()) {
  throw IoError("{}", code == 0 ? "its settings are incomplete" : aws_error_str(code));
}

// Owns what a constructor of the library returned, which is null if it failed.
template <class Object, class Release>
AwsHandle<Object> owned(Object* object, Release release) {
  if (object == nullptr) throw_aws_error();
  return {object, release};
}

aws_byte_cursor cursor_of(const std::string& text) {
  return aws_byte_cursor_from_c_str(text.c_str());
}

std::string copy_of(aws_byte_cursor cursor) { return {cursor.ptr, cursor.ptr + cursor.len}; }

/// The threads on which the library talks to servers. Its users must be released before it is.
class AwsNetwork {
 public:
  AwsNetwork() {
    auto ended = std::make_unique<std::promise<void>>();
    ended_ = ended->get_future();
    const aws_shutdown_callback_options on_end{
        .shutdown_callback_fn =
            [](void* promise) {
              std::unique_ptr<std::promise<void>>(static_cast<std::promise<void>*>(promise))
                  ->set_value();
            },
        .shutdown_callback_user_data = ended.release()};
    const auto loop = owned(aws_event_loop_group_new_default(aws_default_allocator(), 1, &on_end),
                            aws_event_loop_group_release);
    const aws_host_resolver_default_options resolver_options{.max_entries = 4,
                                                             .el_group = loop.get()};
    const auto resolver =
        owned(aws_host_resolver_new_default(aws_default_allocator(), &resolver_options),
              aws_host_resolver_release);
    const aws_client_bootstrap_options options{.event_loop_group = loop.get(),
                                               .host_resolver = resolver.get()};
    bootstrap_ = owned(aws_client_bootstrap_new(aws_default_allocator(), &options),
                       aws_client_bootstrap_release);
  }
  AwsNetwork(const AwsNetwork&) = delete;
  AwsNetwork& operator=(const AwsNetwork&) = delete;

  ~AwsNetwork() {
    bootstrap_.reset();
    ended_.wait_for(Seconds(1));  // A slow name lookup may keep a thread for longer.
  }

  [[nodiscard]] aws_client_bootstrap* bootstrap() const { return bootstrap_.get(); }

 private:
  std::future<void> ended_;
  AwsHandle<aws_client_bootstrap> bootstrap_;
};

AwsHandle<aws_tls_ctx> make_tls_context(const std::string& certificates) {
  aws_tls_ctx_options options{};
  aws_tls_ctx_options_init_default_client(&options, aws_default_allocator());
  const auto cleanup = owned(&options, aws_tls_ctx_options_clean_up);
  if (!certificates.empty() && aws_tls_ctx_options_override_default_trust_store_from_path(
                                   &options, nullptr, certificates.c_str()) != AWS_OP_SUCCESS) {
    throw IoError("{}: cannot be read as certificates", certificates);
  }
  return owned(aws_tls_client_ctx_new(aws_default_allocator(), &options), aws_tls_ctx_release);
}

// The library's profile provider does not heed AWS_EC2_METADATA_DISABLED.
void require_allowed_role_source(const AwsConfig& config) {
  constexpr int kLongestChain = 64;
  AwsProfile profile = config.profile;
  for (int link = 0; !profile.get("source_profile").empty(); ++link) {
    if (profile.get("source_profile") == profile.name()) return;
    if (link == kLongestChain) throw IoError("its source_profile chain does not end");
    profile = profile.other(profile.get("source_profile"));
  }
  if (!config.allows_instance_metadata &&
      lower_case(profile.get("credential_source")) == "ec2instancemetadata") {
    throw IoError("its source is the instance metadata, and AWS_EC2_METADATA_DISABLED is set");
  }
}

// Null if the provider cannot be made. The library's default chain is not used: it lacks SSO, hides
// which source failed, and would make a public bucket wait for the instance metadata.
aws_credentials_provider* new_provider(const AwsConfig& config, aws_client_bootstrap* bootstrap) {
  aws_allocator* const allocator = aws_default_allocator();
  const aws_byte_cursor profile = cursor_of(config.profile.name());
  aws_profile_collection* const profiles = config.profile.collection();
  if (config.source == AwsSource::process) {
    const aws_credentials_provider_process_options options{
        .profile_to_use = profile, .config_profile_collection_cached = profiles};
    return aws_credentials_provider_new_process(allocator, &options);
  }
  if (config.source == AwsSource::instance) {
    const aws_credentials_provider_imds_options options{.bootstrap = bootstrap};
    return aws_credentials_provider_new_imds(allocator, &options);
  }

  const auto tls = make_tls_context(config.certificates);
  proxy_env_var_settings proxy{.env_var_type = AWS_HPEV_ENABLE};
  if (config.source == AwsSource::container) {
    const aws_credentials_provider_ecs_environment_options options{.bootstrap = bootstrap,
                                                                   .tls_ctx = tls.get()};
    return aws_credentials_provider_new_ecs_from_environment(allocator, &options);
  }
  if (config.source == AwsSource::web_identity) {
    const aws_credentials_provider_sts_web_identity_options options{
        .bootstrap = bootstrap,
        .config_profile_collection_cached = profiles,
        .tls_ctx = tls.get(),
        .proxy_ev_settings = &proxy,
        .profile_name_override = profile,
        .region = cursor_of(config.region)};
    return aws_credentials_provider_new_sts_web_identity(allocator, &options);
  }
  if (config.source == AwsSource::sso) {
    const aws_credentials_provider_sso_options options{.profile_name_override = profile,
                                                       .config_file_cached = profiles,
                                                       .bootstrap = bootstrap,
                                                       .tls_ctx = tls.get(),
                                                       .proxy_ev_settings = &proxy};
    return aws_credentials_provider_new_sso(allocator, &options);
  }
  require_allowed_role_source(config);
  const aws_credentials_provider_profile_options options{.profile_name_override = profile,
                                                         .profile_collection_cached = profiles,
                                                         .bootstrap = bootstrap,
                                                         .tls_ctx = tls.get(),
                                                         .proxy_ev_settings = &proxy};
  return aws_credentials_provider_new_profile(allocator, &options);
}

void deliver_credentials(aws_credentials* credentials, int error, void* promise) noexcept {
  auto& answer = *static_cast<std::promise<AwsCredentials>*>(promise);
  try {
    if (credentials == nullptr) throw_aws_error(error);
    // Credentials that never expire have the largest value.
    const std::uint64_t expiry = aws_credentials_get_expiration_timepoint_seconds(credentials);
    answer.set_value({.key = copy_of(aws_credentials_get_access_key_id(credentials)),
                      .secret = copy_of(aws_credentials_get_secret_access_key(credentials)),
                      .session_token = copy_of(aws_credentials_get_session_token(credentials)),
                      .expiry = static_cast<double>(expiry)});
  } catch (...) {
    answer.set_exception(std::current_exception());
  }
}

}  // namespace

bool has_provider(AwsSource source) {
  return source != AwsSource::variables && source != AwsSource::profile_keys &&
         source != AwsSource::none;
}

AwsCredentials fetch_credentials(const AwsConfig& config) {
  static std::once_flag initialized;
  std::call_once(initialized, aws_auth_library_init, aws_default_allocator());

  std::promise<AwsCredentials> answer;  // It outlives the threads that fulfil it.
  auto credentials = answer.get_future();
  const AwsNetwork network;
  aws_reset_error();
  const auto provider =
      owned(new_provider(config, network.bootstrap()), aws_credentials_provider_release);
  if (aws_credentials_provider_get_credentials(provider.get(), deliver_credentials, &answer) !=
      AWS_OP_SUCCESS) {
    throw_aws_error();
  }
  return credentials.get();
}

std::string cure_for_credentials(const AwsConfig& config) {
  const std::string& profile = config.profile.name();
  switch (config.source) {
    case AwsSource::variables:
      return "Set new keys in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or "
             "use a role or a credential_process, which renew.";
    case AwsSource::role:
      return fmt::format("Check the role_arn of the profile {}, and its source.", profile);
    case AwsSource::profile_keys:
      return fmt::format("Write new keys to the profile {}.", profile);
    case AwsSource::process:
      return fmt::format("Run the credential_process of the profile {} by hand, to see why.",
                         profile);
    case AwsSource::sso:
      return fmt::format("Run aws sso login --profile {}.", profile);
    case AwsSource::web_identity:
      return "Check AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN.";
    case AwsSource::container:
      return "Check the endpoint that AWS_CONTAINER_CREDENTIALS_FULL_URI or _RELATIVE_URI names.";
    case AwsSource::instance:
      return "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give the EC2 "
             "instance a role.";
    case AwsSource::none:
      break;
  }
  return "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. An EC2 instance's role "
         "is not used while AWS_EC2_METADATA_DISABLED is set.";
}

}  // namespace tarmill::storage
