#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

struct aws_profile_collection;

namespace tarmill::storage {

/// Looks up an environment variable; empty if it is not set.
using Variables = std::function<std::optional<std::string>(const char* name)>;

/// One profile of `~/.aws/credentials` and `~/.aws/config`, as AWS's library parses and merges
/// them. An absent value is an empty string.
class AwsProfile {
 public:
  /// Reads the profile that the variables choose. Throws `UsageError` if a file cannot be parsed,
  /// or if a profile other than the default is absent.
  explicit AwsProfile(const Variables& variable);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string get(const char* key) const;
  /// The value of `key` under `s3 =`, in the profile or in the `services` section that it names.
  [[nodiscard]] std::string get_for_s3(const char* key) const;

  /// Another profile of the same files, which may be absent.
  [[nodiscard]] AwsProfile other(std::string name) const;
  [[nodiscard]] aws_profile_collection* collection() const { return collection_.get(); }

 private:
  std::string name_;
  std::shared_ptr<aws_profile_collection> collection_;
};

}  // namespace tarmill::storage
