#pragma once

#include <string>
#include <string_view>

namespace tarmill::trainer::metrics {

/// `entry` as a cell of a CSV file, which a spreadsheet shows as text and never runs as a formula.
[[nodiscard]] std::string csv_field(std::string_view entry);

}  // namespace tarmill::trainer::metrics
