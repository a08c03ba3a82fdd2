#include "trainer/loop/training.h"

#include "common/base/log.h"
#include "common/base/stop_signals.h"
#include "common/base/text.h"
#include "trainer/loop/handover.h"

namespace tarmill::trainer::loop {
namespace {

StepLoop::Exit train_generation(const StepLoop::Parts& parts) {
  const auto& [group, replica, leadership, sources, on_commit] = parts;
  const Path run = replica.config().run;
  const distributed::RankInfo& rank_info =
      group.reform([&] { return parts.leadership.can_lead(); });
  const Json ranks = hand_over(group, replica, leadership);
  group.set_samples(replica.samples());
  const std::string cause = group.last_failure();
  group.formed();

  replica.progress().task_schedule.review_length(replica.config().intervals,
                                                 replica.train_set().samples);
  if (!leadership.is_finished()) {
    leadership.announce(rank_info.generation, ranks, cause);
  } else if (rank_info.is_leader()) {
    const bool gave_up =
        replica.progress().task_schedule.is_out_of_patience(replica.config().intervals);
    log::info("{} has finished, at {} samples. To train on, raise its {}.", run.string(),
              format_count(replica.samples()), gave_up ? "stop.patience" : "length");
  }
  return StepLoop(parts).run();
}

StepLoop::Exit train_generations(const StepLoop::Parts& parts) {
  while (true) {
    try {
      if (const auto exit = train_generation(parts); exit != StepLoop::Exit::reform) return exit;
    } catch (const distributed::GroupBroken&) {
      continue;
    } catch (const Cancelled&) {
      if (stop_signals::first() != 0) throw;
    } catch (const lease::LeaseLost&) {
      parts.group.without_stall_check([&] { parts.leadership.resign(); });
    }
  }
}

// Ends the whole run, and not only this rank's part in it.
void end_together(const StepLoop::Parts& parts, const Error& error) {
  parts.group.without_stall_check([&] { parts.leadership.retire(); });
  parts.group.end_run(error.status());
}

}  // namespace

ExitStatus train(const StepLoop::Parts& parts) {
  distributed::Group& group = parts.group;
  Leadership& leadership = parts.leadership;
  const auto leave_and_save = [&] {
    group.leave();
    leadership.save_emergency_checkpoint(group.rank_info().generation);
    leadership.retire();
  };
  try {
    const auto exit = train_generations(parts);
    if (exit == StepLoop::Exit::left) {
      group.leave();  // The other ranks go on while the last checkpoint is uploaded.
      leadership.retire();
      return stop_signals::status_for(stop_signals::first());
    }
    group.without_stall_check([&] { leadership.retire(); });
    const ExitStatus status =
        exit == StepLoop::Exit::halted ? ExitStatus::run_again : ExitStatus::done;
    group.end_run(status);
    return status;
  } catch (const Diverged& error) {
    end_together(parts, error);
    throw;
  } catch (const TooManyBad& error) {
    if (group.rank_info().is_leader())
      group.without_stall_check(
          [&] { leadership.save_emergency_checkpoint(group.rank_info().generation); });
    end_together(parts, error);
    throw;
  } catch (const CannotStart&) {
    group.leave();
    throw;
  } catch (const distributed::RunEnded& ended) {
    end_together(parts, ended);
    if (ended.status() != ExitStatus::done && ended.status() != ExitStatus::run_again) throw;
    return ended.status();
  } catch (const Cancelled&) {
    leave_and_save();
    return stop_signals::status_for(stop_signals::first());
  } catch (const distributed::StoreLost&) {
    leave_and_save();
    // A supervisor's store ends with the run, and this rank may have missed that end.
    const std::int64_t due_at = parts.replica.progress().task_schedule.open.finish;
    if (due_at >= 0 &&
        metrics::EventLog(parts.replica.config().run).tasks_done({}).finish >= due_at) {
      return ExitStatus::done;
    }
    throw;
  } catch (const Error&) {
    leave_and_save();
    throw;
  }
}

}  // namespace tarmill::trainer::loop
