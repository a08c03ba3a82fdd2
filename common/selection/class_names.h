#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/recipe/setting.h"

namespace tarmill::selection {

/// `data.classes`. If it is set, classes are joined by name, and these are the first of them.
using JoinedClasses = std::optional<std::vector<std::string>>;

[[nodiscard]] JoinedClasses read_joined_classes(const recipe::Setting& setting);

/// The classes of several sources.
struct ClassNames {
  std::vector<std::string> names;
  /// For each source, the new value of each of its labels; empty if they all stay.
  std::vector<std::vector<std::int32_t>> labels;

  /// Whether no label would have two names.
  [[nodiscard]] bool agree_with(std::span<const std::string> other) const;
  /// Adds a source. Unless classes are joined, throws `UsageError` if a label would have two names.
  void add(const std::string& source, std::span<const std::string> own, bool joins);
};

}  // namespace tarmill::selection
