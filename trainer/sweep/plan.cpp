#include "trainer/sweep/plan.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/recipe/recipe.h"
#include "common/recipe/yaml.h"
#include "common/storage/location.h"
#include "common/storage/output_path.h"

namespace tarmill::trainer::sweep {
namespace {

/// Turns `text` into part of a file name. Where that loses something, a hash keeps names apart.
std::string as_file_name(std::string_view text, std::size_t longest) {
  std::string name;
  for (const char c : text) {
    if (is_alphanumeric(c) || is_among(c, "._+-=,")) name += c;
  }
  if (name == text && name.size() <= longest) return name;
  return name.substr(0, longest - 9) + "~" + format_hash(hash_bytes(bytes_of(text))).substr(0, 8);
}

std::string folder_name(const Coordinates& coordinates) {
  Words parts;
  for (const Coordinate& coordinate : coordinates) {
    parts.push_back(coordinate.key + "=" + as_file_name(coordinate.shown, 40));
  }
  const std::string name = fmt::to_string(fmt::join(parts, ","));
  return name.size() <= 200 && name.find('/') == std::string::npos ? name : as_file_name(name, 200);
}

/// Returns the index of the cell that `cell` starts from: the one in `grid.from` that agrees
/// with it on every key that both vary. Cells before `first` differ in the sweep's own keys,
/// and are skipped.
std::size_t find_base(const std::vector<Cell>& cells, std::size_t first, const Grid& grid,
                      const Cell& cell) {
  const auto agrees = [&](const Coordinate& theirs) {
    const auto ours = std::ranges::find(cell.coordinates, theirs.key, &Coordinate::key);
    return ours == cell.coordinates.end() || *ours == theirs;
  };
  std::vector<std::size_t> found;
  for (std::size_t i = first; i < cells.size(); ++i) {
    if (cells[i].grid == grid.from && std::ranges::all_of(cells[i].coordinates, agrees))
      found.push_back(i);
  }
  if (found.size() != 1) {
    grid.where.key("from").refuse(
        fmt::format("{} could start from {} of '{}'. Vary the same keys over the same values here.",
                    cell.run.string(), count_of(std::ssize(found), "cell"), grid.from));
  }
  return found.front();
}

std::string word_for_path(std::string_view key, const Path& path) {
  return fmt::format("{}={}", key, recipe::to_inline_yaml(recipe::Value::scalar(path)));
}

/// Joins the overrides and a cell's coordinates, with a section before any key within it.
Words merge_words(Words overrides, const Coordinates& coordinates) {
  for (const Coordinate& point : coordinates) overrides.push_back(point.key + "=" + point.yaml);
  std::ranges::stable_sort(
      overrides, {}, [](const std::string& word) { return std::ranges::count(key_of(word), '.'); });
  return overrides;
}

/// The cells lie under the sweep's mirror as they do under its folder.
void give_own_mirror(Cell& cell, const Path& folder) {
  const recipe::Value recipe = recipe::RecipeArguments(cell.words).load();
  const recipe::Value* const mirror = recipe.find("checkpoints.mirror");
  if (mirror == nullptr || mirror->text.empty() || mirror->is_null()) return;
  const std::string name = storage::name_in(mirror->text, cell.run.lexically_relative(folder));
  cell.words.push_back(word_for_path("checkpoints.mirror", name));
}

void extend(auto& list, const auto& more) { list.insert(list.end(), more.begin(), more.end()); }

/// Returns the sweep's folder, and takes `run=` out of `overrides`.
Path sweep_folder(const Path& file, const recipe::Setting& run, Words& overrides) {
  for (const std::string& word : overrides) {
    if (word.find('=') == std::string::npos) {
      throw UsageError("'{}' is not KEY=VALUE. The sweep file names the recipe.", word);
    }
  }
  recipe::Value given = recipe::RecipeArguments(overrides).load();
  const recipe::Setting chosen = recipe::open_recipe(given).key("run");
  std::erase_if(overrides, [](const std::string& word) { return key_of(word) == "run"; });
  if (!chosen.is_null()) return storage::output_path("run", chosen.text());
  return run.is_null() ? "runs" / file.stem() : storage::output_path("run", run.text());
}

}  // namespace

SweepPlan plan_sweep(const Path& file, std::span<const std::string> overrides) {
  recipe::Value tree = read_sweep_file(file);
  const recipe::Setting root(tree);
  root.declare("{recipe: null, run: null, set: null, vary: null, grids: null}");
  Words given(overrides.begin(), overrides.end());
  SweepPlan plan{.folder = sweep_folder(file, root.key("run"), given)};

  Words common;
  if (const recipe::Setting recipe = root.key("recipe"); !recipe.is_null()) {
    common.push_back(file.parent_path() / expand_home(recipe.text()));
    if (!path_exists(common.back())) {
      recipe.refuse(fmt::format("there is no {}. The path starts at the sweep file's folder.",
                                common.back()));
    }
  }
  extend(common, read_fixed(root.key("set")));
  const std::vector<Coordinates> outer_points = read_points(root.key("vary"), given);
  Words taken = given;
  for (const Coordinate& coordinate : outer_points.front()) taken.push_back(coordinate.key);
  const std::vector<Grid> grids = read_grids(root.key("grids"), taken);

  for (const Coordinates& outer : outer_points) {
    const std::size_t first = plan.cells.size();
    for (const Grid& grid : grids) {
      limit_cells(grid.where, plan.cells.size() + grid.points.size());
      for (const Coordinates& inner : grid.points) {
        Cell cell{.grid = grid.name, .coordinates = outer, .words = common};
        extend(cell.coordinates, inner);
        cell.run = plan.folder / grid.name;
        if (!cell.coordinates.empty()) cell.run /= folder_name(cell.coordinates);
        extend(cell.words, grid.fixed);
        extend(cell.words, merge_words(given, cell.coordinates));
        if (!grid.from.empty()) {
          cell.base = find_base(plan.cells, first, grid, cell);
          cell.words.push_back(word_for_path("model.weights", plan.cells[*cell.base].run));
        }
        cell.words.push_back(word_for_path("run", cell.run));
        give_own_mirror(cell, plan.folder);
        plan.cells.push_back(std::move(cell));
      }
    }
  }
  return plan;
}

}  // namespace tarmill::trainer::sweep
