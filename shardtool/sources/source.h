#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"
#include "common/shards/split.h"

namespace tarmill {

/// A labelled picture that is yet to be packed.
struct SourceSample {
  std::int64_t position = 0;  // In the sorted source.
  std::string name;           // Helps a person find the original; becomes part of the key.
  std::uint32_t label = 0;
  std::string_view field;  // `jpg` or `png`.
  std::uint64_t size = 0;
  std::function<Bytes()> read;  // Any thread may call it.
};

/// Files that were passed over for one reason.
struct Unusable {
  std::int64_t count = 0;
  std::string example;
};

/// A dataset in some layout, listed but not yet read.
struct Source {
  std::string_view layout;  // For people.
  std::vector<std::string> classes;
  PerSplit<std::vector<SourceSample>> samples;
  bool has_own_splits = false;
  std::map<std::string, Unusable> unusable;  // By the reason and its cure.

  void pass_over(const Path& file, const std::string& reason) {
    Unusable& entry = unusable[reason];
    if (entry.count++ == 0) entry.example = file;
  }
};

/// Finds the layout of `paths` and lists it. `output` is never taken for part of the source.
[[nodiscard]] Source list_source(const std::vector<Path>& paths, const Path& output);

}  // namespace tarmill
