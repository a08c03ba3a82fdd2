#pragma once

#include <cstdint>

/// The process's limit on open files, and how it is shared out: a quarter for files that stay open
/// between reads, half for transfers, and a quarter for everything else.
namespace tarmill {

/// Raises the soft limit, which is usually 1,024 for the sake of `select`, towards the hard one.
void raise_open_file_limit();

[[nodiscard]] std::int64_t open_file_limit();

/// How many files may stay open between reads.
[[nodiscard]] std::int64_t max_kept_files();

/// `wanted`, or as many transfers at once as the limit allows; at least 1.
[[nodiscard]] int affordable_transfers(int wanted);

/// Whether the process is within one transfer of its limit. It explains the failure of a library
/// that does not say why it failed.
[[nodiscard]] bool is_short_of_descriptors();

}  // namespace tarmill
