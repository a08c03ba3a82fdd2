#include "common/storage/host_record.h"

#include <algorithm>
#include <map>

#include "common/base/text.h"

namespace tarmill::storage {
namespace {

// The value of `key` among the `;key=value` parameters of one quota.
std::optional<double> quota_parameter(std::string_view quota, std::string_view key) {
  for (const std::string_view parameter : split(quota, ";")) {
    const auto sides = split(parameter, "=");
    if (sides.size() == 2 && trimmed(sides[0]) == key) return parse_number(trimmed(sides[1]));
  }
  return std::nullopt;
}

}  // namespace

HostRecord& HostRecord::of(const std::string& origin) {
  static std::mutex mutex;
  static std::map<std::string, HostRecord> records;
  const std::scoped_lock lock(mutex);
  return records[origin];
}

void HostRecord::note_answer(double pause_seconds) {
  const std::scoped_lock lock(mutex_);
  paused_until_ = std::max(paused_until_.value_or(0), age_.seconds() + pause_seconds);
}

bool HostRecord::has_answered() const {
  const std::scoped_lock lock(mutex_);
  return paused_until_.has_value();
}

double HostRecord::pause_left() const {
  const std::scoped_lock lock(mutex_);
  return std::max(paused_until_.value_or(0) - age_.seconds(), 0.0);
}

double rate_limit_pause(std::string_view header, bool was_refused) {
  std::optional<double> last_spent;
  std::optional<double> first;
  for (const std::string_view quota : split(header, ",")) {
    const auto renewal = quota_parameter(quota, "t");
    if (!renewal || *renewal < 0) continue;
    first = std::min(first.value_or(*renewal), *renewal);
    if (quota_parameter(quota, "r") == 0) last_spent = std::max(last_spent, renewal);
  }
  return last_spent.value_or(was_refused ? first.value_or(0) : 0);
}

}  // namespace tarmill::storage
