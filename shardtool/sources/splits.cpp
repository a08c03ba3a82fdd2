#include "shardtool/sources/splits.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "common/base/text.h"
#include "shardtool/files/split_name.h"

namespace tarmill::shardtool::sources {
namespace {

using files::SplitKind;

// Of several names for one split, the lowest rank is used.
auto rank_of(const std::string& name, const files::SplitName& parsed) {
  std::ptrdiff_t commonness = PTRDIFF_MAX;
  for (const std::span<const std::string_view> words :
       {std::span<const std::string_view>(shards::kTrainNames),
        {shards::kValNames},
        {shards::kTestNames}}) {
    if (const auto word = std::ranges::find(words, lower_case(name)); word != words.end())
      commonness = word - words.begin();
  }
  return std::tuple(parsed.kind, !parsed.qualifier.empty(), commonness);
}

std::vector<std::string_view> parts_of(std::string_view folder) {
  std::vector<std::string_view> parts = split(folder, "/");
  parts.pop_back();  // A folder's path ends in a slash.
  return parts;
}

std::vector<std::vector<std::string_view>> image_folders_of(const files::FileTree& tree) {
  std::set<std::string_view> folders;
  for (const files::SourceFile& file : tree.files()) {
    if (files::has_image_extension(file.filename()) || !is_among('.', file.filename()))
      folders.insert(folders.end(), file.folder());
  }
  folders.erase("");
  std::vector<std::vector<std::string_view>> parts;
  std::ranges::transform(folders, std::back_inserter(parts), parts_of);
  return parts;
}

// Whether the folders in a validation set are all classes at the top too, or nothing else is there.
bool is_beside_its_classes(const NameSet& val,
                           std::span<const std::vector<std::string_view>> folders) {
  NameSet outside;
  NameSet inside;
  for (const auto& parts : folders) {
    if (!val.contains(parts[0])) {
      outside.emplace(parts[0]);
    } else if (parts.size() > 1) {
      inside.emplace(parts[1]);
    }
  }
  return outside.empty() || std::ranges::includes(outside, inside);
}

}  // namespace

shards::PerSplit<NameSet> choose_splits(const NameSet& names, const SourceOptions& options) {
  shards::PerSplit<NameSet> chosen;
  if (options.splits) {
    for (const shards::Split split : shards::kSplits) {
      const std::string& given = (*options.splits)[split];
      if (names.contains(given) || given == kTheRest) chosen[split].insert(given);
    }
    return chosen;
  }
  std::map<std::string, files::SplitName> parsed;
  shards::PerSplit<NameSet> qualifiers;
  const auto split_of = [](const files::SplitName& name) {
    return name.kind == SplitKind::train ? shards::Split::train : shards::Split::val;
  };
  for (const std::string& name : names) {
    if (const auto one = files::parse_split_name(name))
      qualifiers[split_of(parsed[name] = *one)].insert(one->qualifier);
  }
  for (const auto& [name, one] : parsed) {
    if (!one.qualifier.empty() &&
        !(qualifiers.train.contains(one.qualifier) && qualifiers.val.contains(one.qualifier))) {
      continue;
    }
    NameSet& best = chosen[split_of(one)];
    const auto best_rank = [&] { return rank_of(*best.begin(), parsed.at(*best.begin())); };
    if (!best.empty() && rank_of(name, one) < best_rank()) best.clear();
    if (best.empty() || rank_of(name, one) == best_rank()) best.insert(name);
  }
  return chosen;
}

SplitFolders::SplitFolders(const files::FileTree& tree, const SourceOptions& options,
                           bool has_classes) {
  constexpr std::size_t kMaxDepth = 3;
  if (options.splits && options.splits->train.empty()) return;
  const std::vector<Parts> folders = image_folders_of(tree);
  for (; depth_ <= kMaxDepth; ++depth_) {
    if (!find_at_depth(folders, options, has_classes)) continue;
    find_doubled(folders);
    return;
  }
  names_ = {};
  if (options.splits) {
    throw UsageError("--splits: {} has no such folders of images. Give their names as they are.",
                     tree.name());
  }
}

bool SplitFolders::find_at_depth(std::span<const Parts> folders, const SourceOptions& options,
                                 bool has_classes) {
  std::map<Parts, NameSet> children;  // By parent.
  NameSet with_subfolders;
  for (const Parts& parts : folders) {
    if (parts.size() <= depth_) continue;
    const auto parent = std::span(parts).first(depth_);
    children[{parent.begin(), parent.end()}].emplace(parts[depth_]);
    if (parts.size() > depth_ + 1) with_subfolders.emplace(parts[depth_]);
  }
  NameSet names;
  for (const auto& [parent, some] : children) names.insert(some.begin(), some.end());
  are_in_classes_ = children.size() > 1;
  const bool needs_subfolders = has_classes && !are_in_classes_ && !options.splits;
  names_ = choose_splits(needs_subfolders ? with_subfolders : names, options);
  auto& [train, val] = names_;
  if (options.splits) return !train.empty() && val.empty() == options.splits->val.empty();

  if (depth_ > 0) {
    // All the images must be down here, and each class must have some for training.
    const auto is_above = [&](const Parts& parts) { return parts.size() <= depth_; };
    const auto has_train = [&](const auto& parent) {
      return std::ranges::find_first_of(parent.second, names_.train) != parent.second.end();
    };
    if (std::ranges::any_of(folders, is_above) || !std::ranges::all_of(children, has_train))
      return false;
  } else if (needs_subfolders && train.empty() && !val.empty() &&
             is_beside_its_classes(val, folders)) {
    train.emplace(kTheRest);
  }
  return !train.empty() && (needs_subfolders || !val.empty());
}

void SplitFolders::find_doubled(std::span<const Parts> folders) {
  doubled_.insert(names_.train.begin(), names_.train.end());
  doubled_.insert(names_.val.begin(), names_.val.end());
  for (const Parts& parts : folders) {
    if (parts.size() <= depth_) continue;
    if (parts.size() == depth_ + 1 || lower_case(parts[depth_ + 1]) != lower_case(parts[depth_]))
      doubled_.erase(std::string(parts[depth_]));
  }
}

std::string SplitFolders::description() const {
  const auto in_words = [](const NameSet& names) {
    if (names.empty()) return std::string("none");
    return names.contains(kTheRest) ? "the rest" : fmt::format("{}/", fmt::join(names, "/, "));
  };
  return fmt::format("{} for training and {} for validation", in_words(names_.train),
                     in_words(names_.val));
}

SplitFolders::Place SplitFolders::place_of(std::string_view folder) const {
  Parts parts = parts_of(folder);
  const std::string_view name = parts.size() > depth_ ? parts[depth_] : "";
  const bool is_val = names_.val.contains(name);
  const bool is_in_split = is_val || names_.train.contains(name);
  if (!is_in_split && !empty() && !names_.train.contains(kTheRest)) return {};
  if (is_in_split) {
    const std::size_t end = std::min(parts.size(), depth_ + (doubled_.contains(name) ? 2 : 1));
    parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(are_in_classes_ ? depth_ : 0),
                parts.begin() + static_cast<std::ptrdiff_t>(end));
  }
  return {.split = is_val ? shards::Split::val : shards::Split::train,
          .class_path = fmt::to_string(fmt::join(parts, "/"))};
}

}  // namespace tarmill::shardtool::sources
