#pragma once

#include <cstdint>
#include <limits>
#include <set>
#include <string>

#include "common/shards/json_member.h"

namespace tarmill::selection {

/// What some samples have for one value. The order in which they are added does not matter.
class ValueRange {
 public:
  void add(const shards::JsonValue& value);
  void add(const ValueRange& other);

  /// The samples whose value is not missing.
  [[nodiscard]] std::int64_t present() const { return present_; }
  /// Such as "0.1 to 0.4" or "'de', 'en'".
  [[nodiscard]] std::string text() const;

 private:
  void add_example(const std::string& text);

  std::int64_t present_ = 0;
  double min_ = std::numeric_limits<double>::infinity();
  double max_ = -std::numeric_limits<double>::infinity();
  std::set<std::string> examples_;  // The first texts in sorted order.
  bool has_opaque_ = false;
};

}  // namespace tarmill::selection
