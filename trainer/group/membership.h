#pragma once

#include <optional>
#include <string>

#include "trainer/group/peers.h"
#include "trainer/group/roster.h"

namespace tarmill {

/// One rank's part in deciding who trains together. It does no I/O, has no thread and reads no
/// clock: a driver carries out each `query` and brings back the `Answer`, so the same code runs in
/// a process and in a simulation. docs/architecture.md gives the rules.
class Membership {
 public:
  /// `self` gives the fixed fields of this rank's beat.
  Membership(Beat self, Patience patience);

  // The driver's side. Each `query` is followed by one `observe`.
  [[nodiscard]] Query query(double now);
  void observe(double now, const Answer& answer);
  /// Seconds to wait before the next query.
  [[nodiscard]] double pause() const;

  // What the step thread reports.
  void set_activity(Activity activity);
  void set_samples(std::int64_t samples) { self_.samples = samples; }
  void set_sees_folder(bool sees) { self_.sees_folder = sees; }
  /// The generation has agreed on the state.
  void formed();
  /// This rank is out of its generation, by failure or by agreement, and wants another.
  void stand_up();
  void leave() { self_.phase = Phase::left; }
  void end_run(int status);

  // What it is told.
  /// The generation to form now, if one has a place for this rank.
  [[nodiscard]] std::optional<Generation> take_seat();
  /// Whether its generation can no longer complete a collective.
  [[nodiscard]] bool must_abort() const { return seated() && broken_; }
  [[nodiscard]] bool has_newcomers() const;
  /// Whether a live rank stands outside this one's generation.
  [[nodiscard]] bool has_outsiders() const;
  /// Whether the others went on without this rank because its step thread hangs.
  [[nodiscard]] bool is_stuck() const;
  /// The exit status of the run, if a peer has seen it end.
  [[nodiscard]] std::optional<int> ended_with() const;
  /// The version of a rank that was here first, if it is not this one's.
  [[nodiscard]] std::optional<std::string> other_version() const;
  [[nodiscard]] const std::string& why_waiting() const { return why_waiting_; }
  [[nodiscard]] const Beat& self() const { return self_; }

 private:
  enum class Standing : std::uint8_t { expected, seated, out };

  [[nodiscard]] bool seated() const {
    return self_.phase == Phase::forming || self_.phase == Phase::running;
  }
  [[nodiscard]] Standing standing(const Peer& peer, const Generation& generation) const;
  [[nodiscard]] bool is_broken(const Generation& generation) const;
  [[nodiscard]] bool is_invited() const;
  [[nodiscard]] bool is_awaited(const Peer& peer) const;
  [[nodiscard]] bool is_candidate(const Peer& peer) const;
  [[nodiscard]] bool should_probe(const Peer& peer, double now) const;
  [[nodiscard]] bool is_to_blame() const;
  [[nodiscard]] double quick_pause() const;

  void enter(const Generation& generation);
  void wait_for_seat(double now);
  void consider_proposing();
  [[nodiscard]] Generation next_generation(std::vector<const Beat*> candidates) const;
  [[nodiscard]] std::string reason_for(const Generation& next, bool in_memory) const;

  Patience patience_;
  Beat self_;
  Peers peers_;
  std::optional<Generation> mine_;    // The one that this rank is in, or last was in.
  std::optional<Generation> stored_;  // As of the last answer.
  std::optional<Query::Proposal> proposal_;
  std::vector<RankId> probing_;
  std::string why_waiting_ = "waiting for the store";

  std::optional<double> answered_at_;
  bool in_touch_ = false;
  bool broken_ = false;
  bool failure_unjudged_ = false;
  double unmoved_ = 0;  // Seconds since the step thread last changed activity.
  double rest_until_ = 0;
  int rests_ = 0;
};

}  // namespace tarmill
