#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "common/base/file.h"
#include "common/base/json.h"

namespace tarmill::trainer::metrics {

/// One line of `events.jsonl`, as read. Older runs lack some fields, so any field may be absent.
class Event {
 public:
  /// Empty unless `fields` has the `event`, `time` and `samples` that every event has.
  [[nodiscard]] static std::optional<Event> from(nlohmann::json fields);
  [[nodiscard]] static std::optional<Event> parse(std::string_view line);

  [[nodiscard]] bool is(std::string_view kind) const { return kind_ == kind; }
  [[nodiscard]] double time() const { return time_; }
  [[nodiscard]] std::int64_t samples() const { return samples_; }

  /// Empty if the field is absent, null or not finite.
  [[nodiscard]] std::optional<double> number(std::string_view field) const;
  /// Empty if the field is absent or not a string.
  [[nodiscard]] std::string text(std::string_view field) const;
  /// Null if the field is absent.
  [[nodiscard]] const nlohmann::json& operator[](std::string_view field) const;
  [[nodiscard]] const nlohmann::json& fields() const { return fields_; }

 private:
  explicit Event(nlohmann::json fields) : fields_(std::move(fields)) {}

  nlohmann::json fields_;
  std::string kind_;
  double time_ = 0;
  std::int64_t samples_ = 0;
};

[[nodiscard]] inline Path events_in(const Path& run) { return run / "events.jsonl"; }

/// Visits the standing events of `run` in order. An event stands unless a later `start`, at fewer
/// samples, has voided it. Skips torn lines. The log may be growing, and is never held in memory.
void read_standing_events(const Path& run, const std::function<void(const Event&)>& visit);
void read_standing_events(const File& file, const std::function<void(const Event&)>& visit);

}  // namespace tarmill::trainer::metrics
