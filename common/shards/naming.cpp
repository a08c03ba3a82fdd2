#include "common/shards/naming.h"

#include <fmt/ranges.h>
#include <glob.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <set>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/shards/braces.h"
#include "common/shards/manifest.h"
#include "common/storage/object.h"

namespace tarmill {
namespace {

constexpr std::string_view kSeveral = "::";  // Python webdataset's way to join patterns.

bool is_shard_name(std::string_view name) {
  return !name.starts_with('.') &&
         std::ranges::any_of(std::array{".tar", ".tgz", ".tar.gz", ".tar.zst"},
                             [&](const char* ending) { return name.ends_with(ending); });
}

// Names such as imagenet1k-validation-07.tar tell their split.
bool has_word(const std::string& filename, std::initializer_list<std::string_view> words) {
  std::string name = lower_case(filename);
  std::ranges::replace_if(name, [](char c) { return c < 'a' || c > 'z'; }, ' ');
  const auto parts = split(name, " ");
  return std::ranges::find_first_of(parts, words) != parts.end();
}

std::vector<std::string> shards_in_folder(const Path& folder, std::optional<Split> wanted) {
  if (path_exists(folder / kUnfinishedMarker)) {
    throw DataError("{}: shardtool pack has not finished here. Run it again.", folder.string());
  }
  std::vector<std::string> all;
  PerSplit<std::vector<std::string>> named;
  for (const Path& path : list_folder(folder)) {
    const std::string name = path.filename();
    if (!is_shard_name(name)) continue;
    all.push_back(name);
    if (has_word(name, {"val", "valid", "validation"})) {
      named.val.push_back(name);
    } else if (has_word(name, {"train", "training"})) {
      named.train.push_back(name);
    }
  }
  if (!wanted) return all;
  if (const auto manifest = read_manifest(folder)) return manifest->splits[*wanted].filenames;
  return named.train.empty() || named.train.size() == all.size() ? all : named[*wanted];
}

std::vector<std::string> matches_of(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);  // NOLINT(concurrency-mt-unsafe): no tilde.
  std::vector<std::string> names(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  // What pack writes beside the shards is never meant by a wildcard.
  std::erase_if(names, [](const std::string& name) {
    return name.ends_with(".idx") || name.ends_with(kManifestName);
  });
  if (names.empty()) throw DataError("{}: matches no file. Check the pattern.", pattern);
  std::ranges::sort(names);
  return names;
}

void add_shards(const std::string& path, std::optional<Split> split,
                std::vector<std::string>& shards) {
  if (is_folder(path)) {
    const auto names = shards_in_folder(path, split);
    if (names.empty()) {
      throw DataError(
          "{}: holds no {} shards. To make some from a folder of pictures, run "
          "shardtool pack.",
          path, split ? name_of(*split) : "tar");
    }
    for (const std::string& name : names) shards.push_back(Path(path) / name);
  } else if (path.find_first_of("*?[") != std::string::npos && !path_exists(path)) {
    for (const std::string& match : matches_of(path)) add_shards(match, split, shards);
  } else {
    shards.push_back(path);
  }
  if (shards.size() > kMaxShards) {
    throw UsageError("{}: a dataset has at most {} shards. Use larger ones.", path, kMaxShards);
  }
}

// Returns the manifest's class names, if it lists any of the chosen shards.
std::vector<std::string> check_against_manifest(const Path& folder,
                                                const std::set<std::string>& chosen, bool warn) {
  const auto manifest = read_manifest(folder);
  if (!manifest) return {};
  std::vector<std::string> classes;
  for (const Split split : kSplits) {
    auto left_out = manifest->splits[split].filenames;
    if (std::erase_if(left_out, [&](const auto& name) { return chosen.contains(name); }) == 0) {
      continue;
    }
    classes = manifest->classes;
    if (warn && !left_out.empty()) {
      log::warning(
          "the range leaves out {} of the {} {} shards that {} lists, such as {}. To use "
          "them all, name the folder.",
          left_out.size(), manifest->splits[split].filenames.size(), name_of(split),
          (folder / kManifestName).string(), left_out.front());
    }
  }
  return classes;
}

}  // namespace

ShardNames name_shards(std::span<const std::string> patterns, std::optional<Split> wanted) {
  ShardNames names;
  bool has_range = false;
  for (const std::string& several : patterns) {
    for (const std::string_view pattern : split(several, kSeveral)) {
      const std::string path = local_path(std::string(pattern));
      const auto expanded = path_exists(path) ? std::vector{path} : expand_braces(path);
      has_range = has_range || expanded.front() != path;
      for (const std::string& name : expanded) add_shards(name, wanted, names.shards);
    }
  }

  std::map<Path, std::set<std::string>> by_folder;
  for (const Path shard : names.shards) by_folder[shard.parent_path()].insert(shard.filename());
  for (const auto& [folder, chosen] : by_folder) {
    auto classes = check_against_manifest(folder, chosen, has_range);
    if (names.classes.empty()) {
      names.classes = std::move(classes);
    } else if (!classes.empty() && classes != names.classes) {
      throw DataError(
          "{}: has other classes than the rest of the dataset, so its labels mean "
          "other things. Pack all the pictures with one command.",
          folder.string());
    }
  }
  return names;
}

bool has_validation_split(const std::string& pattern) {
  const std::string folder = local_path(pattern);
  if (!is_folder(folder)) return false;
  const auto val = shards_in_folder(folder, Split::val);
  return !val.empty() && val != shards_in_folder(folder, Split::train);
}

std::string absolute_pattern(const std::string& pattern) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(pattern, kSeveral)) {
    const std::string path = local_path(std::string(part));
    // Each choice of {/a,b}.tar has its own root.
    const bool leave =
        path.starts_with('/') || (path.starts_with('{') && path.find('/') < path.find('}'));
    parts.push_back(leave ? path : (std::filesystem::current_path() / path).string());
  }
  return fmt::to_string(fmt::join(parts, kSeveral));
}

}  // namespace tarmill
