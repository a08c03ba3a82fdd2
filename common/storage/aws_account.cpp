#include "common/storage/aws_account.h"

#include <algorithm>
#include <thread>

#include "common/base/error.h"
#include "common/storage/aws_provider.h"

namespace tarmill::storage {
namespace {

constexpr double kConfigLifeSeconds = 10;
// An EC2 instance answers within milliseconds.
constexpr double kInstanceWaitSeconds = 2;

// Half of what is left of the credentials' life, so that a provider that fails, or that gives the
// same ones again, is asked more often as the end nears.
double seconds_to_renewal(const AwsCredentials& credentials) {
  constexpr double kRetrySeconds = 30;
  const double left = credentials.seconds_left();
  return credentials.empty() || left <= 0 ? kRetrySeconds : std::max(left / 2, 1.0);
}

}  // namespace

AwsAccount& AwsAccount::instance() {
  static AwsAccount account;
  return account;
}

std::shared_ptr<const AwsConfig> AwsAccount::config() {
  const Guard lock(mutex_);
  reread_config(kConfigLifeSeconds);
  return config_;
}

AwsAccount::Access AwsAccount::access(bool needs_credentials, const Wait& wait) {
  Guard lock(mutex_);
  reread_config(kConfigLifeSeconds);
  if (!has_provider(config_->source)) return current();
  collect_fetch(wait.seconds);
  const bool is_instance = config_->source == AwsSource::instance;
  if (fetched_.empty() && !needs_credentials && (is_instance || !is_first_fetch_)) return current();

  if (since_fetch_started_.seconds() >= seconds_to_next_fetch_) start_fetch();
  if (is_first_fetch_) {
    await_fetch(lock, is_instance ? Wait{kInstanceWaitSeconds, wait.stop} : wait);
    collect_fetch(wait.seconds);
  }
  return current();
}

AwsAccount::Access AwsAccount::renew(const AwsCredentials& expired, const Wait& wait) {
  Guard lock(mutex_);
  reread_config(0);
  collect_fetch(wait.seconds);
  if (has_provider(config_->source) && (fetched_ == expired || fetched_.empty())) {
    start_fetch();
    await_fetch(lock, wait);
    collect_fetch(wait.seconds);
  }
  return current();
}

std::string AwsAccount::region_of(const std::string& bucket) {
  const Guard lock(mutex_);
  const auto found = regions_.find(bucket);
  return found == regions_.end() ? config_->region : found->second;
}

void AwsAccount::learn_region(const std::string& bucket, const std::string& region) {
  const Guard lock(mutex_);
  regions_[bucket] = region;
}

void AwsAccount::reread_config(double max_age_seconds) {
  if (config_age_.seconds() < max_age_seconds) return;
  config_age_.restart();
  try {
    config_ = std::make_shared<AwsConfig>(read_aws_config(environment));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // A file is being rewritten, and the old config may still serve.
  }
}

// The thread is detached, because the library cannot interrupt a provider that hangs.
void AwsAccount::start_fetch() {
  if (fetch_.valid()) return;
  std::packaged_task task([config = config_] { return fetch_credentials(*config); });
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  fetch_ = std::move(result);
  since_fetch_started_.restart();
}

// Returns once the fetch has ended, or has run for `wait.seconds`.
void AwsAccount::await_fetch(Guard& lock, const Wait& wait) {
  const std::shared_future fetch = fetch_;
  const Stopwatch running = since_fetch_started_;
  lock.unlock();
  while (fetch.valid() && running.seconds() < wait.seconds &&
         fetch.wait_for(Seconds(0.05)) != std::future_status::ready) {
    if (wait.stop.stop_requested()) throw Cancelled();
  }
  lock.lock();
}

// Takes the result of a fetch that has ended, and gives up one that has run for too long.
void AwsAccount::collect_fetch(double timeout_seconds) {
  if (!fetch_.valid()) return;
  const bool has_ended = fetch_.wait_for(Seconds(0)) == std::future_status::ready;
  if (!has_ended && since_fetch_started_.seconds() < timeout_seconds) return;
  const std::shared_future fetch = std::exchange(fetch_, {});
  try {
    if (!has_ended) throw IoError("no answer came in {:g} s", timeout_seconds);
    fetched_ = fetch.get();
    failure_.clear();
  } catch (const IoError& error) {
    failure_ = error.what();
  }
  is_first_fetch_ = false;
  seconds_to_next_fetch_ = since_fetch_started_.seconds() + seconds_to_renewal(fetched_);
}

AwsAccount::Access AwsAccount::current() const {
  if (!has_provider(config_->source)) return {.config = config_, .credentials = config_->keys};
  return {.config = config_, .credentials = fetched_, .failure = failure_};
}

}  // namespace tarmill::storage
