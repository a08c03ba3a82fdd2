#include "trainer/mirror/event_merge.h"

#include <unordered_set>

#include "common/base/text.h"
#include "trainer/metrics/event_reader.h"

namespace tarmill::trainer::mirror {
namespace {

// -1 if the line is torn.
std::int64_t samples_in(std::string_view line) {
  const auto event = metrics::Event::parse(line);
  return event ? event->samples() : -1;
}

}  // namespace

std::string merge_events(std::string_view mirrored, std::string_view local, std::size_t own_from) {
  const std::vector<std::string_view> lines = split(mirrored, "\n");
  const std::unordered_set<std::string_view> known(lines.begin(), lines.end());
  std::int64_t reached = -1;
  for (std::size_t i = lines.size(); i-- > 0 && reached < 0;) reached = samples_in(lines[i]);

  std::string merged(mirrored);
  if (!merged.empty() && !merged.ends_with('\n')) merged += '\n';
  std::size_t offset = 0;
  for (const std::string_view line : split(local, "\n")) {
    if (!line.empty() && !known.contains(line) &&
        (offset >= own_from || samples_in(line) > reached)) {
      merged.append(line) += '\n';
    }
    offset += line.size() + 1;
  }
  return merged;
}

}  // namespace tarmill::trainer::mirror
