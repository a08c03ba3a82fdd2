#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"

namespace tarmill::shardtool::sources {

/// The classes that `--classes FILE` gives, in the order of their labels.
class ClassList {
 public:
  /// `path` has a name on each line, or is a packed dataset or its `_info.json`. Throws `DataError`
  /// if it gives no class, or may start with a header.
  explicit ClassList(Path path);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// The label of `name`, in any Unicode form. Throws `DataError` if it has two.
  [[nodiscard]] std::optional<std::size_t> find(const std::string& name) const;
  /// Like `find`, but also throws if it has none.
  [[nodiscard]] std::size_t label_of(const std::string& name) const;

 private:
  Path path_;
  std::vector<std::string> names_;
  std::multimap<std::string, std::size_t> labels_;
};

}  // namespace tarmill::shardtool::sources
