#pragma once

#include <array>
#include <csignal>
#include <stop_token>

#include "common/base/error.h"

/// Signals, turned into a request to stop. The state is the process's, as signals are.
namespace tarmill::stop_signals {

/// SIGUSR1 is what a job scheduler sends shortly before its time limit.
inline constexpr std::array kAll{SIGINT, SIGTERM, SIGUSR1};

/// Starts to catch them, including one that arrived while they were blocked.
void watch();

/// Whether this process was started with SIGTERM ignored, as a supervisor starts its loader.
[[nodiscard]] bool ignored();

[[nodiscard]] std::stop_token token();

/// The first signal that arrived, or 0.
[[nodiscard]] int first();

/// Whether Ctrl-C was pressed again, a second or more after the first signal.
[[nodiscard]] bool insisted();

/// The exit status of a process that stops for `signal`.
[[nodiscard]] ExitStatus status_for(int signal);

}  // namespace tarmill::stop_signals
