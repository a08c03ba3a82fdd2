#pragma once

#include <string>
#include <string_view>

namespace tarmill::trainer::mirror {

/// Joins a mirror's event log and a run folder's, when the folder's does not begin with the
/// mirror's. The result is `mirrored`, and then those other lines of `local` that are further on in
/// the run, or that start at or after the offset `own_from`, which the present leader wrote.
[[nodiscard]] std::string merge_events(std::string_view mirrored, std::string_view local,
                                       std::size_t own_from);

}  // namespace tarmill::trainer::mirror
