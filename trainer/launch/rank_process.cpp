#include "trainer/launch/rank_process.h"

#include <malloc.h>

#include <csignal>

#include "common/base/child_process.h"
#include "common/base/log_prefix.h"
#include "common/base/stop_signals.h"
#include "common/base/text.h"
#include "common/batch/data_config.h"
#include "common/client/client.h"
#include "common/recipe/yaml.h"
#include "trainer/checkpoint/teachers.h"
#include "trainer/launch/assignment.h"
#include "trainer/launch/openmp.h"
#include "trainer/loop/initial_state.h"
#include "trainer/loop/reinforcing.h"
#include "trainer/loop/scoring.h"
#include "trainer/loop/training.h"

namespace tarmill::trainer::launch {
namespace {

// By default glibc hands large blocks back to the kernel, and every step would fault its
// activations in again.
void keep_freed_memory() {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread allocates yet.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  // NOLINTEND(concurrency-mt-unsafe)
}

config::TrainConfig config_for(const Assignment& assignment, recipe::Value& recipe) {
  config::TrainConfig config = config::read_config(recipe);
  if (!assignment.outputs.empty()) config.stream.outputs = recipe::parse_yaml(assignment.outputs);
  return config;
}

/// Owns a rank's parts. It is never destroyed, because the process ends at once.
class Rank {
 public:
  Rank(Assignment assignment, const RankReport& report)
      : assignment_(std::move(assignment)),
        report_(report),
        recipe_(recipe::parse_yaml(assignment_.recipe)),
        config_(config_for(assignment_, recipe_)) {}

  Outcome run() {
    client::ClientOptions client{.timeout_seconds = config_.timeouts.timeout};
    if (!assignment_.keys.empty()) client.keys = protocol::read_client_keys(assignment_.keys);
    for (const shards::Split split : shards::kSplits) {
      sources_[split] = client::connect_to_loaders(assignment_.loaders, client);
      datasets_[split] =
          sources_[split]->describe(split, config_.stream.outputs, stop_signals::token());
      if (const auto& served = datasets_[split]) batch::require_served(recipe_, split, *served);
    }
    if (assignment_.task == Assignment::Task::train) return {.status = train_to_end()};
    tensor::use_threads(assignment_.threads > 0 ? assignment_.threads
                                                : assignment_.default_threads);
    if (assignment_.task == Assignment::Task::score) return {.result = score()};
    const auto on_progress = [this](std::int64_t done) { report_.set_samples(done); };
    if (assignment_.task == Assignment::Task::predict) {
      loop::predict_share(config_, dataset(shards::Split::val), *sources_.val,
                          assignment_.prediction,
                          assignment_.parts.at(static_cast<std::size_t>(assignment_.group.order)),
                          assignment_.group, on_progress);
    } else {
      loop::reinforce_share(recipe_, dataset(shards::Split::train), *sources_.train,
                            assignment_.output, assignment_.group, on_progress);
    }
    return {};
  }

 private:
  distributed::Group& start_group(const distributed::GroupOptions& options) {
    const auto on_stuck = [this] {
      report_.exit_with({.status = ExitStatus::failed,
                         .message = fmt::format("it made no progress for {} (elastic.stall)",
                                                format_duration(config_.timeouts.stall)),
                         .may_pass = true});
    };
    return group_.emplace(options, config_.timeouts, on_stuck, stop_signals::token());
  }

  [[nodiscard]] const shards::DatasetInfo& dataset(shards::Split split) const {
    const auto& dataset = datasets_[split];
    if (!dataset) throw UsageError("the loader has no data.{}. Start it with one.", name_of(split));
    return *dataset;
  }

  ExitStatus train_to_end() {
    auto teachers = checkpoint::load_teachers(config_, dataset(shards::Split::train));
    std::uint64_t fingerprint = 0;
    for (const runners::TrainedModel& teacher : teachers)
      fingerprint += checkpoint::fingerprint_of(teacher);
    loop::Replica& replica = replica_.emplace(
        config::RequestedConfig{
            .recipe = recipe_,
            .datasets = datasets_,
            .teachers_fingerprint = fingerprint,
            .declared_ranks = assignment_.group.declared,
            .threads = assignment_.threads > 0 ? std::optional(assignment_.threads) : std::nullopt,
            .default_threads = assignment_.default_threads,
            .device = assignment_.group.device,
            .allowed_changes = assignment_.allowed_changes},
        std::move(teachers));
    loop::Leadership& leadership = leadership_.emplace(
        replica, assignment_.from.empty() ? std::nullopt : std::optional<Path>(assignment_.from),
        assignment_.save_prefix);
    distributed::GroupOptions options = assignment_.group;
    // The other ranks of a finished run have gone for good, and a pre-empted machine's successor
    // must not wait for them.
    if (options.store_returns &&
        loop::has_finished(config_, dataset(shards::Split::train).samples)) {
      options.declared = options.fewest = 1;
    }
    return loop::train(
        {.group = start_group(options),
         .replica = replica,
         .leadership = leadership,
         .sources = {.train = sources_.train.get(), .val = sources_.val.get()},
         .on_commit = [this](std::int64_t samples) { report_.set_samples(samples); }});
  }

  std::string score() {
    loop::Scoring scoring(config_, dataset(shards::Split::val), assignment_.quantizers,
                          assignment_.breaks_down, assignment_.group.device);
    return to_text(scoring.run(start_group(assignment_.group), *sources_.val));
  }

  const Assignment assignment_;
  const RankReport& report_;
  recipe::Value recipe_;
  const config::TrainConfig config_;
  shards::PerSplit<std::unique_ptr<batch::BatchSource>> sources_;
  config::Datasets datasets_;
  std::optional<loop::Replica> replica_;
  std::optional<loop::Leadership> leadership_;
  std::optional<distributed::Group> group_;
};

}  // namespace

void run_rank_process() {
  keep_freed_memory();
  start_openmp_leaving_no_file();
  (void)std::signal(SIGPIPE, SIG_IGN);  // A peer's death must not kill this process too.
  stop_signals::watch();
  const RankReport report(File("the supervisor", Descriptor(kSharedDescriptor)));
  std::optional<Rank> rank;
  try {
    const Bytes input = File::for_reading("/dev/stdin").read_all(1U << 30U);
    Assignment assignment = decode_assignment(text_of(input));
    log::set_process_name(fmt::format("rank{}", assignment.group.order));
    report.exit_with(rank.emplace(std::move(assignment), report).run());
  } catch (const Cancelled&) {
    report.exit_with({.status = stop_signals::status_for(stop_signals::first())});
  } catch (const Error& error) {
    report.exit_with({.status = error.status(), .message = error.what()});
  } catch (const std::exception& error) {
    const std::string_view what = error.what();
    report.exit_with({.status = ExitStatus::failed,
                      .message = std::string(what.substr(0, what.find('\n'))),
                      .may_pass = true});
  }
}

}  // namespace tarmill::trainer::launch
