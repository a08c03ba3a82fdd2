#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tarmill::shardtool::files {

enum class SplitKind : std::uint8_t { train, val, test };

/// What the name of a folder or list says, if it has the word for a split.
struct SplitName {
  SplitKind kind = SplitKind::train;
  /// Its other words, apart from numbers and those like `set`: `seg` for `seg_train_images`. A name
  /// that has some may also be a class, as `bullet_train` is.
  std::string qualifier;
};

/// Understands `train`, `Training Set`, `valImages`, `testset`, `train2017`, `cars_test` and so on.
[[nodiscard]] std::optional<SplitName> parse_split_name(std::string_view name);

/// The kind of split that `name` is, if it has no qualifier.
[[nodiscard]] std::optional<SplitKind> plain_split(std::string_view name);

}  // namespace tarmill::shardtool::files
