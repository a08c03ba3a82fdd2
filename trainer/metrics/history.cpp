#include "trainer/metrics/history.h"

#include "common/base/text.h"

namespace tarmill::trainer::metrics {
namespace {

// An older run's events do not say which is the best, and it went by top-1.
bool is_best(const Event& eval, const std::optional<Event>& best) {
  if (eval["best"].is_boolean()) return eval["best"];
  return !best || eval.number("top1") > best->number("top1");
}

void note_clocks(History& history, const Event& event) {
  const auto samples = static_cast<double>(event.samples());
  if (const double epochs = event.number("epoch").value_or(0); epochs > 0 && samples > 0)
    history.epoch = samples / epochs;
  if (history.seconds.empty()) {
    history.seconds.push_back({.place = samples});
    return;
  }
  const Point last = history.seconds.back();
  const double passed = event.is("start") ? 0 : std::max(event.time() - history.latest_time, 0.0);
  history.seconds.push_back({.place = std::max(samples, last.place), .value = last.value + passed});
}

void note_latest(History& history, const Event& event) {
  if (event.is("report")) history.report = event;
  if (event.is("eval")) history.eval = event;
  if (event.is("checkpoint")) history.checkpoint = event;
  if (event.is("members")) history.members = event;
  if (event.is("finish")) history.finish = event;
  if (event.is("start")) history.finish.reset();
  if (event.is("error") || event.is("wait")) history.trouble = event;
  if (event.is("start") || event.is("members") || event.is("wait_end")) history.trouble.reset();
  if (event.is("bad_sample")) ++history.bad_samples;
  if (event.is("eval") && is_best(event, history.best_eval)) history.best_eval = event;
  history.samples = std::max(history.samples, event.samples());
  history.latest_time = event.time();
}

void note_marker(History& history, const Event& event) {
  if (event.is("checkpoint")) {
    history.markers.push_back({ChartMarker::Kind::checkpoint, event.samples(), "checkpoint"});
  } else if (event.is("members") && history.members) {  // The first generation is no change.
    const auto ranks = static_cast<std::int64_t>(event["ranks"].size());
    history.markers.push_back(
        {ChartMarker::Kind::membership, event.samples(),
         fmt::format("{} ({})", count_of(ranks, "rank"), event.text("reason"))});
  }
}

}  // namespace

History read_history(const Path& run) {
  return read_history(run, File::for_reading(events_in(run)));
}

History read_history(const Path& run, const File& events) {
  History history{.run = run};
  read_standing_events(events, [&](const Event& event) {
    for (std::size_t i = 0; i < kMeasures.size(); ++i) {
      if (const auto value = kMeasures[i].value_in(event)) {
        history.curves[i].push_back({static_cast<double>(event.samples()), *value});
      }
    }
    note_marker(history, event);
    note_clocks(history, event);
    note_latest(history, event);
  });
  return history;
}

History inspect_run(const Path& run) {
  // In this order, a run that finishes in between is not taken for one that stopped.
  const lease::Liveness liveness = lease::liveness_of(run);
  History history = read_history(run);
  history.liveness = liveness;
  return history;
}

}  // namespace tarmill::trainer::metrics
