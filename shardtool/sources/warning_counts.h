#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

namespace tarmill::shardtool::sources {

/// Counts the things that each warning applies to, so that it is logged once, with a few examples.
class WarningCounts {
 public:
  /// Counts `example` under `remark`, which completes a sentence such as "3 files are …".
  void note(const std::string& remark, const std::string& example, std::string_view noun = "file");
  void leave_out(const std::string& reason, const std::string& file) {
    note("left out (" + reason + ")", file);
  }
  void warn() const;

 private:
  struct Count {
    std::string noun;
    std::int64_t things = 0;
    std::set<std::string> examples;  // The first in byte order, so that threads do not matter.
  };
  std::map<std::string, Count> counts_;
};

}  // namespace tarmill::shardtool::sources
