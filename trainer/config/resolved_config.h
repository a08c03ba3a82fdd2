#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "trainer/config/train_config.h"

namespace tarmill::trainer::config {

/// Everything that a run is a function of, besides the samples seen. Checkpoints store it, and a
/// resumed or joining rank must match it.
struct ResolvedConfig {
  std::string recipe;  // YAML, with every `auto` resolved and no secrets.
  std::vector<std::string> class_names;
  std::uint64_t train_fingerprint = 0;
  std::uint64_t val_fingerprint = 0;  // 0 if there is no validation set.
  std::uint64_t train_layout = 0;     // 0 unless the sample order depends on shard boundaries.
  // The sources' rules, by which a change of the fingerprints is explained. Empty for plain shards.
  std::string train_rules;
  std::string val_rules;
  std::uint64_t teachers_fingerprint = 0;
  std::uint64_t sets_fingerprint = 0;  // 0 without reinforcement sets.
  // Threads and device decide the last bits of a gradient, so a reproducible run keeps them.
  int threads = 1;
  std::string device;
};

/// What one process was asked to train.
struct RequestedConfig {
  recipe::Value recipe;  // Has its defaults, but every `auto` is still unresolved.
  Datasets datasets;
  std::uint64_t teachers_fingerprint = 0;
  int declared_ranks = 1;
  std::optional<int> threads;  // Empty unless the user gave `--threads`.
  int default_threads = 1;
  tensor::Device device;
  std::vector<std::string> allowed_changes;
};

[[nodiscard]] ResolvedConfig resolve_for_new_run(const RequestedConfig& requested);

struct Change {
  std::string key;
  std::string from;
  std::string to;
};

struct ConfigDiff {
  ResolvedConfig config;
  std::vector<Change> changes;  // The changes that need `--allow-change`.
  std::vector<Change> remarks;  // Changes of sources' rules that do not alter what is learnt.
};

/// Resolves `requested` to continue a run: each `auto` takes its value from `earlier`.
[[nodiscard]] ConfigDiff resolve_for_resume(const ResolvedConfig& earlier,
                                            const RequestedConfig& requested);

/// Throws `UsageError` for the first of `changes` that no key in `allowed` covers. `place` holds
/// the run, and `elsewhere` says what to name for a new one.
void require_allowed(std::span<const Change> changes, std::span<const std::string> allowed,
                     std::string_view place, std::string_view elsewhere);

/// Throws `UsageError`, naming the difference, unless a rank that was asked for `requested` can
/// train beside ranks that have `group`.
void require_joinable(const ResolvedConfig& group, const RequestedConfig& requested);

}  // namespace tarmill::trainer::config
