#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/base/log.h"
#include "common/selection/key_list.h"
#include "common/selection/source.h"
#include "common/selection/value_range.h"
#include "common/selection/values.h"

namespace tarmill::selection {

/// A source's lists of keys, as they were at the start.
struct Lists {
  Lists(const Source& source, const storage::StorageOptions& storage);

  /// Such as "keep 0123456789abcdef"; empty if there is no list.
  [[nodiscard]] std::string hashes() const;

  std::optional<KeyText> keep;
  std::optional<KeyText> drop;
};

/// Something that the user is told of a selection at every start.
struct Note {
  log::Level level = log::Level::info;
  std::string text;
};

/// Applies a source's `where`, `keep` and `drop` to samples, and counts what each *rule* finds.
/// Every rule sees every sample, so its counts do not depend on the others.
class Filter {
 public:
  /// Loads the lists. The source must outlive the filter.
  Filter(const Source& source, const Lists& lists);

  /// The value that each rule goes by.
  [[nodiscard]] std::span<const ValueName> names() const { return names_; }

  /// Whether each sample passes all rules, given a column for each name. Any thread may call it.
  [[nodiscard]] std::vector<bool> apply(std::span<const Column> columns);

  /// The first name that none of the samples so far has a value for; null if there is none.
  [[nodiscard]] const ValueName* unknown_name() const;
  /// For each rule, how many samples pass it and the range of their values, in sentences.
  [[nodiscard]] std::string ranges() const;
  /// What users would want to know: keys and items that matched nothing, and values that were
  /// missing or of the wrong type.
  [[nodiscard]] std::vector<Note> notes() const;

 private:
  struct Findings {
    ValueRange range;
    std::int64_t passed = 0;
    std::int64_t wrong_type = 0;
    std::set<const std::string*> matched_items;  // Of `in` and `not_in`.

    void add(const Findings& other);
  };
  /// A condition, or else a list.
  struct Rule {
    const Condition* condition = nullptr;
    std::optional<KeyList> list;
    bool keeps = true;  // Whether the list's keys are those that pass.
    Findings findings;

    [[nodiscard]] std::vector<Verdict> judge(const Column& column, Findings& found) const;
    [[nodiscard]] std::string text() const;
  };

  std::vector<ValueName> names_;
  std::vector<Rule> rules_;
  mutable std::mutex mutex_;  // Guards the findings and `samples_`.
  std::int64_t samples_ = 0;
};

}  // namespace tarmill::selection
