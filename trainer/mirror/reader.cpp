#include "trainer/mirror/reader.h"

#include <fcntl.h>
#include <unistd.h>

#include <list>

#include "common/base/stop_signals.h"
#include "common/base/text.h"
#include "common/storage/retry.h"
#include "trainer/mirror/download.h"
#include "trainer/mirror/mirror_lease.h"

namespace tarmill::trainer::mirror {
namespace {

storage::StorageOptions reader_options() { return storage::StorageOptions().for_first_contact(); }

template <class Action>
auto patiently(const Action& action) {
  return storage::with_retries<storage::NotFound>(reader_options(), {}, action);
}

// Calls `read` with the newest manifest, and again if the writer has meanwhile removed its files.
template <class Read>
auto read_through_manifest(const Mirror& mirror, const Read& read) {
  for (std::optional<Manifest> manifest = read_manifest(mirror, {}); manifest;) {
    try {
      return read(*manifest);
    } catch (const storage::NotFound&) {
      const auto tried = std::exchange(manifest, read_manifest(mirror, {}));
      if (manifest == tried) throw;
    }
  }
  throw UsageError(
      "{}: mirrors no run. Name what tarmill train was given as checkpoints.mirror, once it has "
      "started.",
      mirror.name());
}

// The file has no name in any folder, so it goes with this process however that ends.
const File& lasting_scratch_file() {
  static std::list<File> files;
  const File scratch = scratch_file();
  Descriptor kept(fcntl(scratch.descriptor(), F_DUPFD_CLOEXEC, 0));
  const Path path = fmt::format("/proc/{}/fd/{}", getpid(), kept.get());
  return files.emplace_back(path, std::move(kept));
}

std::span<const StoredCheckpoint> candidates_for(config::Which which, const Manifest& manifest,
                                                 const Mirror& mirror) {
  const std::vector<StoredCheckpoint>& all = manifest.checkpoints;
  if (all.empty()) throw DataError("{}: has no checkpoint yet. Wait for one.", mirror.name());
  if (which != config::Which::best) return all;
  const auto best = std::ranges::find(all, manifest.best, &StoredCheckpoint::samples);
  if (best != all.end()) return {best, 1};
  throw UsageError("{}: has no checkpoint that was evaluated. Take its last weights instead.",
                   mirror.name());
}

template <class Read>
std::invoke_result_t<Read, Mirror, Manifest> peek(const config::TrainConfig& config,
                                                  const Read& read) {
  constexpr double kPeekSeconds = 3;
  if (!config.mirror) return std::nullopt;
  try {
    const Mirror mirror(config.mirror->name, kPeekSeconds);
    const auto manifest = read_manifest(mirror, stop_signals::token());
    return manifest ? read(mirror, *manifest) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

metrics::History inspect_run(const std::string& run) {
  if (!Mirror::is_named_by(run)) return metrics::inspect_run(run);
  const Mirror mirror(run, reader_options().timeout_seconds);
  // In this order, a run that finishes in between is not taken for one that stopped.
  const lease::Liveness liveness = patiently([&] { return liveness_of(mirror); });
  const File events = scratch_file();
  events.write(bytes_of(patiently([&] {
    return read_through_manifest(mirror, [&](const Manifest& manifest) {
      return download_text(mirror, manifest.events, {});
    });
  })));
  metrics::History history = metrics::read_history(run, events);
  history.liveness = liveness;
  return history;
}

checkpoint::StoredModel load_stored_model(const config::WeightsSource& source) {
  if (!Mirror::is_named_by(source.path)) return checkpoint::load_stored_model(source);
  const Mirror mirror(source.path, reader_options().timeout_seconds);
  const File& copy = lasting_scratch_file();
  const auto download = [&](const Manifest& manifest) {
    return download_checkpoint(mirror, candidates_for(source.which, manifest, mirror), copy, {});
  };
  if (!patiently([&] { return read_through_manifest(mirror, download); }))
    throw_all_damaged(mirror);
  try {
    const bool is_best = source.which == config::Which::best;
    return checkpoint::load_stored_model(
        {.path = copy.path(), .which = is_best ? config::Which::last : source.which});
  } catch (const Error& error) {
    throw Error(error.status(), replaced(error.what(), copy.path().native(), mirror.name()));
  }
}

std::optional<std::string> peek_at_recipe(const config::TrainConfig& config) {
  return peek(config, [](const Mirror& mirror, const Manifest& manifest) {
    return manifest.recipe ? std::optional(mirror.read(Area::files, manifest.recipe->name,
                                                       stop_signals::token()))
                           : std::nullopt;
  });
}

std::optional<checkpoint::TaskSchedule> peek_at_clocks(const config::TrainConfig& config) {
  return peek(config, [](const Mirror&, const Manifest& manifest) {
    std::optional<checkpoint::TaskSchedule> clocks;
    if (!manifest.checkpoints.empty()) {
      const StoredCheckpoint& newest = manifest.checkpoints.back();
      clocks = {.samples = newest.samples, .seconds = newest.seconds};
    }
    return clocks;
  });
}

}  // namespace tarmill::trainer::mirror
