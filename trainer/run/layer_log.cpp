#include "trainer/run/layer_log.h"

#include <fcntl.h>

#include <fstream>

#include "common/base/text.h"

namespace tarmill {
namespace {

constexpr std::string_view kLayerColumns = "step,samples,parameter,ratio,weight_norm,update_norm\n";

std::uint64_t bytes_before(const Path& path, std::int64_t samples) {
  std::uint64_t kept = 0;
  std::ifstream rows(path);
  for (std::string row; std::getline(rows, row) && !rows.eof(); kept += row.size() + 1) {
    const auto cells = split(row, ",");
    if (cells.size() > 1 && parse_integer(cells[1]) >= samples) break;
  }
  return kept;
}

// A model file may call its parameters anything.
std::string as_cell(std::string name) {
  std::ranges::replace_if(name, [](char c) { return !is_alphanumeric(c) && c != '.'; }, '_');
  return name;
}

}  // namespace

void LayerLog::append(const StepMoment& moment, std::span<const LayerRatio> ratios) {
  std::string rows;
  if (!file_) {
    const std::uint64_t kept = bytes_before(path_, moment.samples);
    file_.emplace(path_, O_WRONLY | O_CREAT | O_APPEND).resize(kept);
    if (kept == 0) rows = kLayerColumns;
  }
  for (const auto& [parameter, ratio, weight_norm, update_norm] : ratios) {
    rows += fmt::format("{},{},{},{},{},{}\n", moment.samples / moment.batch, moment.samples,
                        as_cell(parameter), ratio, weight_norm, update_norm);
  }
  file_->write(bytes_of(rows));
}

}  // namespace tarmill
