#pragma once

#include "common/storage/aws_config.h"

namespace tarmill::storage {

/// Whether the credentials of `source` must be fetched from a provider.
[[nodiscard]] bool has_provider(AwsSource source);

/// Gets new credentials through aws-c-auth, or throws an `IoError` with the library's cause. It
/// blocks for as long as the provider takes. The library's threads end with the call, so that
/// they cannot trouble a later exit.
[[nodiscard]] AwsCredentials fetch_credentials(const AwsConfig& config);

/// What a user can do when the source of `config` gives no good credentials.
[[nodiscard]] std::string cure_for_credentials(const AwsConfig& config);

}  // namespace tarmill::storage
