#include "common/selection/class_names.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "common/base/error.h"
#include "common/base/text.h"

namespace tarmill::selection {

JoinedClasses read_joined_classes(const recipe::Setting& setting) {
  if (setting.is("same")) return std::nullopt;
  std::vector<std::string> names;
  if (setting.is("join")) return names;
  if (!setting.is_list()) setting.expected("same, join, or a list of class names");
  for (const recipe::Setting& item : setting.items()) names.push_back(item.text());
  return names;
}

bool ClassNames::agree_with(std::span<const std::string> other) const {
  const auto [ours, theirs] = std::ranges::mismatch(names, other);
  return ours == names.end() || theirs == other.end();
}

void ClassNames::add(const std::string& source, std::span<const std::string> own, bool joins) {
  std::vector<std::int32_t>& new_labels = labels.emplace_back();
  const auto [ours, theirs] = std::ranges::mismatch(names, own);
  if (theirs == own.end()) return;
  if (ours == names.end()) {
    names.assign(own.begin(), own.end());
    return;
  }
  if (!joins) {
    throw UsageError(
        "{}: label {} means '{}' here, and '{}' in an earlier source. To join the classes by name, "
        "set data.classes=join.",
        source, ours - names.begin(), printable(*theirs), printable(*ours));
  }

  std::unordered_multimap<std::string, std::int32_t> labels_of;
  for (std::size_t label = 0; label < names.size(); ++label) labels_of.emplace(names[label], label);
  std::set<std::string_view> seen;
  for (const std::string& name : own) {
    if (!seen.insert(name).second || labels_of.count(name) > 1) {
      throw UsageError(
          "{}: two classes are called '{}', so they cannot be joined by name. Rename one in its "
          "_info.json.",
          source, printable(name));
    }
    const auto known = labels_of.find(name);
    if (known == labels_of.end()) names.push_back(name);
    new_labels.push_back(known != labels_of.end() ? known->second
                                                  : static_cast<std::int32_t>(names.size() - 1));
  }
}

}  // namespace tarmill::selection
