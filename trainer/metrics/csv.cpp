#include "trainer/metrics/csv.h"

#include "common/base/text.h"

namespace tarmill::trainer::metrics {

std::string csv_field(std::string_view entry) {
  std::string field = printable(entry);
  const std::string_view start = trimmed(field).substr(0, 1);
  if (!start.empty() && is_among(start[0], "=+-@") && !parse_number(field)) field.insert(0, "'");
  // Some spreadsheets split at semicolons.
  if (field.find_first_of(",;\"") == std::string::npos) return field;
  return '"' + replaced(field, "\"", "\"\"") + '"';
}

}  // namespace tarmill::trainer::metrics
