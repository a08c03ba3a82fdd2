#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"
#include "common/shards/split.h"

namespace tarmill::shardtool::sources {

inline constexpr std::string_view kCaptionField = "txt";
inline constexpr std::string_view kJsonField = "json";

/// A caption or a JSON document that is packed with an image.
struct Annotation {
  std::string_view field;  // `kCaptionField` or `kJsonField`.
  std::uint64_t size = 0;
  std::uint64_t hash = 0;
  std::function<Bytes()> read;  // Returns UTF-8. Any thread may call it.
};

/// A sample's annotations. It is the size of a pointer, since millions of samples may have none.
class Annotations {
 public:
  void add(Annotation annotation);
  [[nodiscard]] bool has(std::string_view field) const;
  [[nodiscard]] std::span<const Annotation> all() const {
    return list_ ? std::span(*list_) : std::span<const Annotation>();
  }

 private:
  std::unique_ptr<std::vector<Annotation>> list_;
};

/// An image that is yet to be packed.
struct SourceSample {
  std::int64_t position = 0;  // The index in the sorted split, before any hold-out.
  std::string name;           // Helps a person find the original; becomes part of the key.
  std::uint32_t label = 0;    // 0 if the source has no classes.
  /// In a source with no classes, how many samples just before this one have the same image.
  std::uint32_t repeat = 0;
  std::uint64_t size = 0;       // An upper bound on the bytes that `read` returns.
  std::function<Bytes()> read;  // Returns the encoded image. Any thread may call it.
  Annotations annotations;
};

/// Counts the files that each warning applies to, so that it is logged once, with an example.
class WarningCounts {
 public:
  /// Counts `file` under `remark`, which completes the sentence "3 files are …".
  void note(const std::string& remark, const std::string& file);
  void leave_out(const std::string& reason, const std::string& file) {
    note("left out (" + reason + ")", file);
  }
  void warn() const;

 private:
  struct Count {
    std::int64_t files = 0;
    std::string example;
  };
  std::map<std::string, Count> counts_;
};

/// A dataset in some layout, listed but not yet read.
struct Source {
  std::string layout;  // The layout's name, for messages.
  /// The name of a published dataset, whose known results use the images as stored. Empty for any
  /// other source.
  std::string published_name;
  std::vector<std::string> classes;  // Empty if the samples have no labels.
  shards::PerSplit<std::vector<SourceSample>> samples;
  bool has_own_splits = true;
  WarningCounts warnings;

  [[nodiscard]] bool is_empty() const { return samples.train.empty() && samples.val.empty(); }

  /// Appends `sample` to a split, and sets its position.
  void add(shards::Split split, SourceSample sample) {
    sample.position = std::ssize(samples[split]);
    samples[split].push_back(std::move(sample));
  }
};

enum class ClassMode : std::uint8_t { folders, none };

/// The user's choices, each of which replaces a guess.
struct SourceOptions {
  /// If empty, folders are classes unless they plainly are something else.
  std::optional<ClassMode> classes;
  bool takes_captions = true;  // If false, sidecars are left out too.
  std::string caption_column;  // A heading, or a number from 1. If empty, it is detected.

  [[nodiscard]] bool takes_labels() const { return classes != ClassMode::none; }
};

/// Detects the layout of `paths` and lists the samples, leaving out the `output` folder. Throws
/// `DataError` if there are none.
[[nodiscard]] Source list_source(const std::vector<Path>& paths, const Path& output,
                                 const SourceOptions& options);

}  // namespace tarmill::shardtool::sources
