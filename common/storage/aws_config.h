#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "common/storage/aws_profile.h"

namespace tarmill::storage {

struct AwsCredentials {
  std::string key;  // Empty if requests go unsigned.
  std::string secret;
  std::string session_token;
  double expiry = std::numeric_limits<double>::infinity();  // In Unix seconds.

  [[nodiscard]] bool empty() const { return key.empty(); }
  [[nodiscard]] double seconds_left() const;
  bool operator==(const AwsCredentials&) const = default;
};

/// Where credentials come from. The first that is configured is used, in this order.
enum class AwsSource : std::uint8_t {
  variables,
  role,
  profile_keys,
  process,
  sso,
  web_identity,
  container,
  instance,
  none
};

enum class AddressingStyle : std::uint8_t { automatic, path, virtual_host };

struct AwsConfig {
  AwsProfile profile;
  AwsSource source = AwsSource::none;
  AwsCredentials keys;  // Those of the sources `variables` and `profile_keys`.
  std::string region;
  std::string endpoint;  // Empty for Amazon's own.
  std::string certificates;
  AddressingStyle addressing_style = AddressingStyle::automatic;
  bool allows_instance_metadata = false;

  /// The address of a bucket, with no slash at its end.
  [[nodiscard]] std::string url_of(const std::string& bucket,
                                   const std::string& bucket_region) const;
};

/// Reads the config from the `AWS_…` variables, and then from the profile, as the AWS command line
/// does. Asks no server.
[[nodiscard]] AwsConfig read_aws_config(const Variables& variable);

}  // namespace tarmill::storage
