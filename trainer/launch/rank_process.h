#pragma once

namespace tarmill {

/// The life of a process that a supervisor started: reads its `Assignment`, does it, and reports.
[[noreturn]] void run_rank_process();

}  // namespace tarmill
