#include "common/shards/shard_finder.h"

#include <fnmatch.h>
#include <glob.h>

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/shards/braces.h"
#include "common/shards/index_store.h"
#include "common/shards/patterns.h"
#include "common/storage/location.h"
#include "common/storage/secrets.h"

namespace tarmill::shards {
namespace {

constexpr std::string_view kWildcards = "*?[";

std::string manifest_name_in(const std::string& folder) {
  return storage::name_in(folder, std::string(kManifestName));
}

// Only a request can tell a URL of a folder from that of a shard with an odd name.
bool may_be_folder(const std::string& name) {
  if (storage::is_local(name)) return is_folder(name);
  return !storage::is_command(name) && !storage::has_tar_extension(storage::filename_of(name));
}

bool has_wildcard(const std::string& name) {
  if (storage::is_local(name))
    return name.find_first_of(kWildcards) != std::string::npos && !path_exists(name);
  return !storage::is_command(name) &&
         storage::filename_of(name).find_first_of(kWildcards) != std::string::npos;
}

bool may_be_one_folder(const std::string& pattern) {
  const bool is_several = split_patterns(pattern).size() > 1 || expand_pattern(pattern).size() > 1;
  return !is_several && !has_wildcard(pattern) && may_be_folder(pattern);
}

std::string_view cure_for_no_match(const std::string& pattern) {
  if (pattern.starts_with("http")) return "A web server cannot be listed: use a brace range.";
  if (storage::is_local(pattern)) return "Check the pattern.";
  return "Check the pattern, which may have wildcards only after its last slash.";
}

std::vector<std::string> matches_of(const std::string& pattern,
                                    const storage::StorageOptions& storage) {
  std::vector<std::string> names;
  if (storage::is_local(pattern)) {
    glob_t found{};
    const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no tilde.
    glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);
    for (const char* path : std::span(found.gl_pathv, found.gl_pathc))
      names.push_back(storage::name_for_path(path));
  } else {
    const std::string wanted = storage::filename_of(pattern);
    const std::string start = wanted.substr(0, wanted.find_first_of(kWildcards));
    for (const std::string& name :
         storage::list_objects(storage::folder_of(pattern), start, storage)) {
      if (fnmatch(wanted.c_str(), name.c_str(), FNM_PERIOD) == 0) {
        names.push_back(storage::name_in(storage::folder_of(pattern), name));
      }
    }
  }
  // What shardtool writes beside the shards is never meant by a wildcard.
  std::erase_if(names, [](const std::string& name) {
    return name.ends_with(kIndexExtension) || name.ends_with(kValuesExtension) ||
           name.ends_with(kOriginsExtension) || name.ends_with(kManifestName) ||
           name.ends_with(kCatalogueName);
  });
  if (names.empty()) {
    throw DataError("{}: matches no file. {}", storage::without_secrets(pattern),
                    cure_for_no_match(pattern));
  }
  std::ranges::sort(names);
  return names;
}

/// Maps the file name of each chosen shard of one folder to its index in `ShardNames::shards`.
using ChosenShards = std::unordered_multimap<std::string, std::size_t>;

void note_labels_and_lengths(const Manifest& manifest, const ChosenShards& chosen,
                             ShardNames& names) {
  names.lengths.resize(names.shards.size(), -1);
  for (const Split split : kSplits) {
    const ShardList& list = manifest.splits[split];
    for (std::size_t i = 0; i < list.filenames.size(); ++i) {
      for (auto [shard, end] = chosen.equal_range(list.filenames[i]); shard != end; ++shard) {
        if (!list.alt_label.empty())
          names.alt_labels.emplace(names.shards[shard->second], list.alt_label);
        if (list.lengths.size() == list.filenames.size())
          names.lengths[shard->second] = list.lengths[i];
      }
    }
  }
}

// Returns the manifest's class names, if it lists any of the chosen shards.
std::vector<std::string> check_against_manifest(const std::string& folder, const Manifest& manifest,
                                                const ChosenShards& chosen, bool warn) {
  std::vector<std::string> classes;
  for (const Split split : kSplits) {
    auto left_out = manifest.splits[split].filenames;
    if (std::erase_if(left_out, [&](const auto& name) { return chosen.contains(name); }) == 0) {
      continue;
    }
    classes = manifest.classes;
    if (warn && !left_out.empty()) {
      log::warning(
          "the range leaves out {} of the {} {} shards that {} lists, such as {}. To use "
          "them all, name the folder.",
          left_out.size(), manifest.splits[split].filenames.size(), name_of(split),
          storage::without_secrets(manifest_name_in(folder)), left_out.front());
    }
  }
  return classes;
}

}  // namespace

Fields with_alt_label(Fields chosen, const std::string& alt_label) {
  if (chosen.label.empty() && !alt_label.empty()) chosen.label = "json:" + alt_label;
  return chosen;
}

Fields ShardNames::fields_of(const std::string& shard, Fields chosen) const {
  const auto alt_label = alt_labels.find(shard);
  return with_alt_label(std::move(chosen), alt_label == alt_labels.end() ? "" : alt_label->second);
}

std::optional<Split> split_named_by(std::string_view filename) {
  std::string name = lower_case(filename);
  std::ranges::replace_if(name, [](char c) { return c < 'a' || c > 'z'; }, ' ');
  const auto parts = split(name, " ");
  const auto has_any = [&](std::span<const std::string_view> words) {
    return std::ranges::find_first_of(parts, words) != parts.end();
  };
  if (has_any(kValNames)) return Split::val;
  return has_any(kTrainNames) ? std::optional(Split::train) : std::nullopt;
}

const std::optional<Manifest>& ShardFinder::manifest(const std::string& folder) {
  const std::string key = manifest_name_in(folder);
  if (const auto known = manifests_.find(key); known != manifests_.end()) return known->second;
  return manifests_[key] = read_manifest(folder, storage_);
}

const ShardFinder::Listing& ShardFinder::listing(const std::string& folder) {
  const std::string key = manifest_name_in(folder);
  if (const auto known = listings_.find(key); known != listings_.end()) return known->second;
  const auto& listed = manifest(folder);
  Listing found;
  std::vector<std::string> files;
  try {
    files = storage::list_objects(folder, "", storage_);
  } catch (const storage::NotFound&) {
    if (!listed) throw;  // A bucket may let us read, and not list.
  }
  for (const std::string& name : files) {
    if (name == kUnfinishedMarker) {
      throw DataError("{}: shardtool has not finished here. Run it again.",
                      storage::without_secrets(folder));
    }
    if (name.starts_with('.') || !storage::has_tar_extension(name)) continue;
    found.all.push_back(name);
    if (const auto split = split_named_by(name)) found.splits[*split].push_back(name);
  }
  auto& [train, val] = found.splits;
  if (listed) {
    train = listed->splits.train.filenames;
    val = listed->splits.val.filenames;
    if (files.empty()) {
      found.all = train;
      found.all.insert(found.all.end(), val.begin(), val.end());
    }
    if (train.empty()) train = val;
  } else if (train.empty() || train.size() == found.all.size()) {
    train = val = found.all;
  }
  return listings_[key] = std::move(found);
}

bool ShardFinder::add_folder(const std::string& folder, std::optional<Split> wanted,
                             std::vector<std::string>& shards) {
  const Listing& found = listing(folder);
  const auto& filenames = wanted ? found.splits[*wanted] : found.all;
  for (const std::string& filename : filenames)
    shards.push_back(storage::name_in(folder, filename));
  if (!filenames.empty()) return true;
  if (found.all.empty() && !storage::is_local(folder) && !storage::filename_of(folder).empty())
    return false;
  if (!found.all.empty() && wanted == Split::val) {
    throw DataError("{}: holds no val shards. To take its training shards, name them: {}",
                    storage::without_secrets(folder),
                    storage::without_secrets(storage::name_in(folder, "*.tar")));
  }
  throw DataError("{}: holds no {} shards. {}", storage::without_secrets(folder),
                  wanted ? name_of(*wanted) : "tar",
                  folder.starts_with("http")
                      ? "A folder on a web server needs an _info.json; or use a brace range."
                      : "To make some from a folder of images, run shardtool pack.");
}

bool ShardFinder::add_pattern(const std::string& pattern, std::optional<Split> wanted,
                              std::vector<std::string>& shards) {
  const auto add = [&](const std::string& name, bool worth_asking) {
    if (!worth_asking || !may_be_folder(name) || !add_folder(name, wanted, shards))
      shards.push_back(name);
    if (shards.size() > kMaxShards) {
      throw UsageError("{}: a dataset has at most {} shards. Use larger ones.",
                       storage::without_secrets(name), kMaxShards);
    }
  };
  const auto names = expand_pattern(pattern);
  for (const std::string& name : names) {
    if (!has_wildcard(name)) {
      add(name, storage::is_local(name) || names.size() == 1 || storage::filename_of(name).empty());
      continue;
    }
    for (const std::string& match : matches_of(name, storage_))
      add(match, storage::is_local(match));
  }
  return names.front() != pattern;
}

ShardNames ShardFinder::find(std::span<const std::string> patterns, std::optional<Split> wanted) {
  // Signed URLs each have a "folder" of their own, with nothing in it.
  constexpr std::size_t kMaxRemoteFolders = 16;
  ShardNames names;
  bool has_range = false;
  for (const std::string& joined : patterns) {
    for (const std::string& pattern : split_patterns(joined)) {
      if (add_pattern(with_variables(pattern), wanted, names.shards)) has_range = true;
    }
  }

  std::map<std::string, ChosenShards> by_folder;
  for (std::size_t i = 0; i < names.shards.size(); ++i) {
    const std::string& shard = names.shards[i];
    if (!storage::is_command(shard))
      by_folder[storage::folder_of(shard)].emplace(storage::filename_of(shard), i);
  }
  for (const auto& [folder, chosen] : by_folder) {
    const bool worth_asking = storage::is_local(folder) || by_folder.size() <= kMaxRemoteFolders;
    if (!worth_asking) continue;
    const auto& listed = manifest(folder);
    if (!listed) continue;
    note_labels_and_lengths(*listed, chosen, names);
    auto classes = check_against_manifest(folder, *listed, chosen, has_range);
    if (names.classes.empty()) {
      names.classes = std::move(classes);
    } else if (!classes.empty() && classes != names.classes) {
      throw DataError(
          "{}: has other classes than the rest of the dataset, so its labels mean "
          "other things. Pack all the images with one command.",
          storage::without_secrets(folder));
    }
  }
  return names;
}

bool ShardFinder::has_validation_split(const std::string& pattern) {
  const std::string folder = with_variables(pattern);
  if (!may_be_one_folder(folder)) return false;
  const auto& [train, val] = listing(folder).splits;
  return !val.empty() && val != train;
}

std::string ShardFinder::label_lists_in(const std::string& pattern) {
  const std::string folder = with_variables(pattern);
  return may_be_one_folder(folder) ? manifest(folder).value_or(Manifest()).label_lists : "";
}

}  // namespace tarmill::shards
