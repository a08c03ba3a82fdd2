#pragma once

#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>

#include "common/base/clock.h"
#include "common/base/system.h"
#include "common/storage/aws_config.h"

namespace tarmill::storage {

/// The process's AWS config and credentials, kept fresh. Credentials are renewed in the background,
/// so a caller waits only for the first, or for those that replace expired ones. Any thread may
/// call. A forked child may not: the Python package leaves buckets to its loader's process.
class AwsAccount {
 public:
  struct Access {
    std::shared_ptr<const AwsConfig> config;
    AwsCredentials credentials;  // Empty if there are none, or if none were needed so far.
    std::string failure;         // Why the provider last failed; empty if it did not.
  };

  /// How long a provider may take, and what ends the wait early with `Cancelled`.
  struct Wait {
    double seconds = 0;
    std::stop_token stop;
  };

  [[nodiscard]] static AwsAccount& instance();

  [[nodiscard]] std::shared_ptr<const AwsConfig> config();

  /// The instance metadata is first asked once `needs_credentials`, since on other machines than
  /// EC2's that takes seconds to fail.
  [[nodiscard]] Access access(bool needs_credentials, const Wait& wait);
  /// Tries at once to replace `expired`. If that fails, the result still holds them.
  [[nodiscard]] Access renew(const AwsCredentials& expired, const Wait& wait);

  [[nodiscard]] std::string region_of(const std::string& bucket);
  void learn_region(const std::string& bucket, const std::string& region);

 private:
  using Guard = std::unique_lock<std::mutex>;

  void reread_config(double max_age_seconds);
  void start_fetch();
  void await_fetch(Guard& lock, const Wait& wait);
  void collect_fetch(double timeout_seconds);
  [[nodiscard]] Access current() const;

  std::mutex mutex_;
  std::shared_ptr<const AwsConfig> config_ =
      std::make_shared<AwsConfig>(read_aws_config(environment));
  Stopwatch config_age_;
  std::map<std::string, std::string> regions_;

  AwsCredentials fetched_;
  std::string failure_;
  std::shared_future<AwsCredentials> fetch_;  // Valid while a fetch is under way.
  Stopwatch since_fetch_started_;
  double seconds_to_next_fetch_ = 0;  // Counted from the start of the last one.
  bool is_first_fetch_ = true;
};

}  // namespace tarmill::storage
