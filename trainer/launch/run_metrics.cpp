#include "trainer/launch/run_metrics.h"

#include <array>
#include <span>
#include <utility>

namespace tarmill::trainer::launch {
namespace {

/// A gauge that shows a field of the latest event of some kind.
struct FieldGauge {
  std::string_view field;
  std::string_view name;
  std::string_view help;
};

constexpr auto kReportGauges = std::to_array<FieldGauge>({
    {"time", "tarmill_last_report_timestamp_seconds", "When the latest report was made."},
    {"samples_per_second", "tarmill_samples_per_second", "The speed of all ranks together."},
    {"data_wait", "tarmill_data_wait_ratio",
     "The share of the ranks' time spent waiting for data."},
    {"compute", "tarmill_compute_ratio", "The share of the ranks' time spent computing."},
    {"reduction", "tarmill_reduction_ratio",
     "The share of the ranks' time spent waiting for all-reduces."},
    {"loss", "tarmill_train_loss", "The training loss since the report before."},
    {"lr", "tarmill_learning_rate", "The learning rate."},
    {"seconds_left", "tarmill_remaining_seconds", "The training time left at this speed."},
});
constexpr auto kMembersGauges = std::to_array<FieldGauge>({
    {"generation", "tarmill_generation", "A number that rises with each change of members."},
});
constexpr auto kCheckpointGauges = std::to_array<FieldGauge>({
    {"time", "tarmill_last_checkpoint_timestamp_seconds", "When the latest checkpoint was made."},
    {"samples", "tarmill_last_checkpoint_samples", "The samples seen at the latest checkpoint."},
});
constexpr auto kEvaluationGauges = std::to_array<FieldGauge>({
    {"top1", "tarmill_val_top1_ratio", "The top-1 accuracy at the latest evaluation."},
    {"map", "tarmill_val_map_ratio", "The mean average precision at the latest evaluation."},
    {"loss", "tarmill_val_loss", "The loss at the latest evaluation."},
});

void add_gauges(monitoring::Metrics& metrics, const metrics::Event& event,
                std::span<const FieldGauge> gauges) {
  for (const auto& [field, name, help] : gauges) {
    if (const auto value = event.number(field))
      metrics.push_back({.name = name, .help = help, .value = *value});
  }
}

}  // namespace

RunMetrics::RunMetrics(Path run) : run_(std::move(run)) {
  std::error_code absent;
  const std::uintmax_t size = file_size(metrics::events_in(run_), absent);
  if (!absent) bytes_of_history_ = size;
}

monitoring::Metrics RunMetrics::collect() {
  monitoring::Metrics metrics{{.name = "tarmill_run_info",
                               .help = "The run folder, as a label.",
                               .labels = {{"run", run_}},
                               .value = 1}};
  if (!path_exists(metrics::events_in(run_))) return metrics;
  catch_up();
  if (report_) add_gauges(metrics, *report_, kReportGauges);
  if (members_) {
    metrics.push_back({.name = "tarmill_members",
                       .help = "The ranks that train together, on all machines.",
                       .value = static_cast<double>((*members_)["ranks"].size())});
    add_gauges(metrics, *members_, kMembersGauges);
  }
  if (!checkpoints_.empty()) add_gauges(metrics, checkpoints_.back(), kCheckpointGauges);
  if (!evaluations_.empty()) add_gauges(metrics, evaluations_.back(), kEvaluationGauges);
  metrics.push_back({.name = "tarmill_bad_samples",
                     .help = "The distinct samples of this run whose images are bad.",
                     .value = static_cast<double>(bad_samples_.size())});
  return metrics;
}

void RunMetrics::catch_up() {
  // The log is opened each time, since only then must NFS show what another machine has written.
  follower_.catch_up(File::for_reading(metrics::events_in(run_)), [this](std::string_view line) {
    const bool is_history = bytes_of_history_ > 0;
    bytes_of_history_ -= std::min<std::uint64_t>(bytes_of_history_, line.size() + 1);
    const auto event =
        metrics::Event::from(nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false));
    if (!event) return;
    const bool is_outdated = is_history && (event->is("report") || event->is("members"));
    if (!is_outdated) note(*event);
  });
}

void RunMetrics::note(const metrics::Event& event) {
  if (event.is("report")) report_ = event;
  if (event.is("members")) members_ = event;
  if (event.is("checkpoint")) checkpoints_.push_back(event);
  if (event.is("eval")) evaluations_.push_back(event);
  if (event.is("bad_sample")) bad_samples_.push_back(event);
  if (!event.is("start")) return;
  report_.reset();
  for (auto* events : {&checkpoints_, &evaluations_, &bad_samples_}) {
    std::erase_if(*events, [&](const metrics::Event& earlier) {
      return earlier.samples() > event.samples();
    });
  }
}

}  // namespace tarmill::trainer::launch
