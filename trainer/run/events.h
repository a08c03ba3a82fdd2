#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/base/file.h"
#include "common/base/json.h"
#include "trainer/report/event_reader.h"
#include "trainer/run/agenda.h"

namespace tarmill {

/// `fields`, after the `event`, `time` and `samples` that every event has.
[[nodiscard]] Json make_event(std::string_view kind, std::int64_t samples, const Json& fields);

/// Appends to a run's `events.jsonl`.
class EventLog {
 public:
  explicit EventLog(const Path& run) : path_(events_in(run)) {}

  /// The first call ends a line that a killed writer left torn.
  void append(const Json& event);
  void sync() const;

  /// The latest report, evaluation and finish that the end of the log shows. If the run goes back
  /// to `restart_at`, later ones do not count.
  [[nodiscard]] DutyMarks duties_done(std::optional<std::int64_t> restart_at) const;

 private:
  Path path_;
  std::optional<File> file_;
};

}  // namespace tarmill
