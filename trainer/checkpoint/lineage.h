#pragma once

#include <cstdint>
#include <vector>

namespace tarmill::trainer::checkpoint {

/// Which run a state belongs to, and through which starts it has come. Two groups that resume from
/// the same checkpoint make two branches of one run, and this tells their checkpoints apart.
struct Lineage {
  /// A group's reading of a checkpoint, or its start from nothing.
  struct Start {
    std::uint64_t id = 0;
    std::int64_t samples = 0;

    bool operator==(const Start&) const = default;
  };

  std::uint64_t run = 0;
  std::vector<Start> starts;  // Oldest first. A checkpoint that is older than lineages has none.

  bool operator==(const Lineage&) const = default;

  /// Adds a start at `samples`, and names the run if it is new.
  void add_start(std::int64_t samples);

  /// The id of the latest start, or 0 if there is none.
  [[nodiscard]] std::uint64_t last_start() const { return starts.empty() ? 0 : starts.back().id; }

  /// Whether this branch passes through the state that the start `id` had at `samples`.
  [[nodiscard]] bool passes_through(std::uint64_t id, std::int64_t samples) const;
  [[nodiscard]] bool has_start(std::uint64_t id) const { return passes_through(id, 0); }
};

}  // namespace tarmill::trainer::checkpoint
