#include "shardtool/files/split_name.h"

#include <algorithm>
#include <array>
#include <vector>

#include "common/base/text.h"
#include "common/shards/split.h"

namespace tarmill::shardtool::files {
namespace {

constexpr auto kMoreValNames =
    std::to_array<std::string_view>({"validate", "eval", "evaluation", "dev", "holdout"});
constexpr auto kFillers = std::to_array<std::string_view>(
    {"", "set", "sets", "data", "dataset", "split", "part", "folder", "dir", "files", "image",
     "images", "img", "imgs", "photos", "pics", "pictures", "samples", "v"});

// The runs of letters in lower case, with `camelCase` taken apart.
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  bool follows_lower = false;
  for (const char c : name) {
    const bool is_upper = c >= 'A' && c <= 'Z';
    const bool is_lower = c >= 'a' && c <= 'z';
    const bool is_letter = is_upper || is_lower || static_cast<unsigned char>(c) >= 0x80;
    if (!is_letter || (is_upper && follows_lower)) words.emplace_back();
    if (is_letter) words.back() += lower_case({&c, 1});
    follows_lower = is_lower;
  }
  return words;
}

bool is_filler(std::string_view word) { return std::ranges::count(kFillers, word) > 0; }

std::optional<SplitKind> kind_of(std::string_view word) {
  const auto is_one_of = [&](std::span<const std::string_view> names) {
    return std::ranges::any_of(names, [&](std::string_view name) {
      return word.starts_with(name) && is_filler(word.substr(name.size()));
    });
  };
  if (is_one_of(shards::kTrainNames) || word == "trainval") return SplitKind::train;
  if (is_one_of(shards::kValNames) || is_one_of(kMoreValNames)) return SplitKind::val;
  return is_one_of(shards::kTestNames) ? std::optional(SplitKind::test) : std::nullopt;
}

}  // namespace

std::optional<SplitName> parse_split_name(std::string_view name) {
  std::vector<SplitKind> kinds;
  std::string qualifier;
  for (const std::string& word : words_of(name)) {
    if (const auto kind = kind_of(word)) {
      kinds.push_back(*kind);
    } else if (!is_filler(word)) {
      qualifier += word;
    }
  }
  // `train_val` is for training, but `train_test_split` is no split.
  const bool is_train_val = kinds == std::vector{SplitKind::train, SplitKind::val};
  if (kinds.size() != 1 && !is_train_val) return std::nullopt;
  return SplitName{.kind = kinds.front(), .qualifier = std::move(qualifier)};
}

std::optional<SplitKind> plain_split(std::string_view name) {
  const auto parsed = parse_split_name(name);
  return parsed && parsed->qualifier.empty() ? std::optional(parsed->kind) : std::nullopt;
}

}  // namespace tarmill::shardtool::files
