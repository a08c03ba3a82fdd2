#include "trainer/loop/handover.h"

#include <unistd.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/base/system.h"
#include "common/base/text.h"
#include "trainer/metrics/console.h"

namespace tarmill::trainer::loop {
namespace {

struct GatheredRanks {
  std::vector<distributed::StateVersion> versions;
  Json ranks = Json::array();
};

GatheredRanks gather_ranks(distributed::Group& group, distributed::StateVersion own) {
  GatheredRanks gathered;
  for (const std::string& text :
       group.gather(to_text({own.samples, own.generation, host_name(), getpid()}))) {
    const Json entry = Json::parse(text);
    gathered.versions.push_back({.samples = entry.at(0), .generation = entry.at(1)});
    gathered.ranks.push_back({{"host", entry.at(2)}, {"pid", entry.at(3)}});
  }
  return gathered;
}

/// What the leader tells the others once it has the run folder, or has failed to get it.
struct LeaderDecision {
  std::int64_t source = 0;
  std::int64_t from_disk = 0;
  checkpoint::TaskMarks done;
  std::int64_t start = 0;
  std::int64_t status = 0;

  std::span<std::int64_t> values() {
    return {reinterpret_cast<std::int64_t*>(this), sizeof(LeaderDecision) / sizeof(std::int64_t)};
  }
};

LeaderDecision await_leader(distributed::Group& group, Leadership& leadership,
                            const std::vector<distributed::StateVersion>& versions) {
  LeaderDecision decision{.done = {.report = 0, .eval = 0, .checkpoint = 0, .finish = 0}};
  std::string failure;
  if (group.rank_info().is_leader()) {
    const int source = distributed::source_of_state(versions);
    const distributed::StateVersion furthest = versions[static_cast<std::size_t>(source)];
    try {
      const bool from_disk =
          group.without_stall_check([&] { return leadership.take_run_folder(group, furthest); });
      decision = {.source = from_disk ? 0 : source,
                  .from_disk = from_disk ? 1 : 0,
                  .done = leadership.done(),
                  .start = static_cast<std::int64_t>(leadership.unannounced())};
    } catch (const lease::LeaseLost&) {
      throw;
    } catch (const Error& error) {
      // After a freeze or a restart of the store, the lease's holder may be a rank of this run.
      const bool refused = dynamic_cast<const lease::LeaseRefused*>(&error) != nullptr;
      if (refused && group.without_stall_check([&] { return group.wait_for_outsiders(); })) {
        throw distributed::GroupBroken("{}", error.what());
      }
      // The other ranks have a state, and can go on under another leader.
      if (furthest.samples >= 0 && !refused) throw;
      decision.status = static_cast<std::int64_t>(error.status());
      failure = error.what();
    }
  } else {
    group.without_stall_check([&] { leadership.resign(); });
  }
  group.all_reduce(decision.values());
  if (decision.status != 0) {
    throw CannotStart(static_cast<ExitStatus>(decision.status), group.broadcast(failure, 0));
  }
  return decision;
}

// Throws on every rank if any cannot take part, so that none adopts a state in vain.
void check_all_fit(distributed::Group& group, Replica& replica, const Leadership& leadership,
                   const config::ResolvedConfig& resolved) {
  std::exception_ptr mismatch;
  try {
    config::require_joinable(resolved, replica.requested());
  } catch (const Error&) {
    mismatch = std::current_exception();
  }
  std::array<std::int64_t, 2> counts{mismatch ? 1 : 0, leadership.can_lead() ? 0 : 1};
  group.all_reduce(counts);
  if (mismatch) std::rethrow_exception(mismatch);
  if (counts[0] > 0) throw distributed::GroupBroken("a rank was refused");
  if (counts[1] > 0 && group.rank_info().is_leader()) {
    log::warning(
        "{} of {} ranks cannot see the run folder, and cannot take over as leader. Put it "
        "on storage that all share, or set checkpoints.mirror.",
        counts[1], group.rank_info().world_size());
  }
}

weights::Snapshot allocate_snapshot(const Json& layout, std::size_t size) {
  std::vector<weights::Snapshot::Entry> entries;
  for (const Json& entry : layout) {
    entries.push_back(
        {.name = entry.at(0), .dtype = entry.at(1), .shape = entry.at(2), .offset = entry.at(3)});
  }
  const auto bytes = std::make_shared<Bytes>(size);
  return {std::move(entries), *bytes, bytes};
}

weights::Snapshot send_tensors(distributed::Group& group, Replica& replica, int source) {
  Json layout = Json::array();
  weights::Snapshot snapshot;
  if (group.rank_info().rank == source) {
    snapshot = replica.engine().snapshot();
    for (const auto& entry : snapshot.entries()) {
      layout.push_back({entry.name, entry.dtype, entry.shape, entry.offset});
    }
  }
  layout = Json::parse(group.broadcast(to_text(layout), source));
  const std::size_t size = group.broadcast_size(snapshot.data().size(), source);
  if (group.rank_info().rank != source) {
    replica.engine().release_capture();  // A leader that is behind would hold two copies.
    snapshot = allocate_snapshot(layout, size);
  }
  group.broadcast(snapshot.data(), source);
  return snapshot;
}

// A machine that does not lead shows no events, so its log would otherwise be silent.
void say_if_joined(const distributed::RankInfo& rank_info, const GatheredRanks& gathered,
                   std::int64_t samples) {
  const std::int64_t own = gathered.versions[static_cast<std::size_t>(rank_info.rank)].generation;
  const std::int64_t latest =
      std::ranges::max(gathered.versions, {}, &distributed::StateVersion::generation).generation;
  if (rank_info.is_leader() || (own > 0 && own == latest)) return;
  log::info("joined as rank {} of {} at {} samples; the leader is {}", rank_info.rank,
            rank_info.world_size(), format_count(samples),
            metrics::describe_process(gathered.ranks.front()));
}

}  // namespace

Json hand_over(distributed::Group& group, Replica& replica, Leadership& leadership) {
  replica.engine().await_capture();  // The waits for the writer below have no time limit.
  const GatheredRanks gathered = gather_ranks(group, replica.state_version());
  const LeaderDecision decision = await_leader(group, leadership, gathered.versions);
  const auto source = static_cast<int>(decision.source);

  checkpoint::Progress progress = checkpoint::decode_progress(
      group.broadcast(checkpoint::encode_progress(replica.progress()), source));
  check_all_fit(group, replica, leadership, progress.config);

  const bool all_agree = decision.from_disk == 0 &&
                         std::ranges::min(gathered.versions) == std::ranges::max(gathered.versions);
  std::optional<weights::Snapshot> snapshot;
  if (!all_agree && group.rank_info().world_size() > 1) {
    group.without_stall_check([&] { leadership.await_copy(); });
    snapshot = send_tensors(group, replica, source);
  }
  replica.adopt(std::move(progress), snapshot, group.rank_info().generation.number);
  say_if_joined(group.rank_info(), gathered, replica.samples());
  leadership.done() = decision.done;
  leadership.unannounced() = static_cast<Leadership::Start>(decision.start);
  leadership.start_mirroring(group.rank_info().generation);
  return gathered.ranks;
}

}  // namespace tarmill::trainer::loop
