#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"
#include "common/shards/split.h"
#include "shardtool/sources/warning_counts.h"

namespace tarmill::shardtool::sources {

inline constexpr std::string_view kCaptionField = "txt";
inline constexpr std::string_view kJsonField = "json";
inline constexpr std::string_view kLabelListField = "labels.json";

/// A caption, a JSON document or a list of labels that is packed with an image.
struct Annotation {
  std::string_view field;  // One of the three above.
  std::uint64_t size = 0;
  std::uint64_t hash = 0;
  std::function<Bytes()> read;  // Returns UTF-8. Any thread may call it.

  [[nodiscard]] static Annotation holding(std::string_view field, std::string text);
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
  std::string path;           // See `shards::Origin`. Empty if the image has no file of its own.
  std::uint32_t label = 0;    // 0 if the source has no classes, or has lists of labels.
  /// In a source with no classes, how many samples just before this one have the same image.
  std::uint32_t repeat = 0;
  std::uint64_t size = 0;       // An upper bound on the bytes that `read` returns.
  std::function<Bytes()> read;  // Returns the encoded image. Any thread may call it.
  Annotations annotations;
};

/// What a source's class names are, which decides how they may be numbered.
enum class ClassKind : std::uint8_t {
  names,
  folders,  // The paths of the folders that hold the images, until `settle_classes` has run.
  numbers,  // Stand-ins for the labels of a list: "0", "1", ….
};

/// A dataset in some layout, listed but not yet read.
struct Source {
  std::string layout;  // The layout's name, for messages.
  /// The name of a published dataset, whose known results use the images as stored. Empty for any
  /// other source.
  std::string published_name;
  std::vector<std::string> classes;  // Empty if the samples have no labels.
  ClassKind class_kind = ClassKind::names;
  /// How many images have each class, if they have lists of labels as annotations; else empty.
  std::vector<std::int64_t> list_counts;
  shards::PerSplit<std::vector<SourceSample>> samples;
  bool has_own_splits = true;
  WarningCounts warnings;
  std::vector<std::string> doubts;  // Warnings that a guess at the classes may be wrong.

  [[nodiscard]] bool has_label_lists() const { return !list_counts.empty(); }
  [[nodiscard]] bool has_single_labels() const { return !classes.empty() && !has_label_lists(); }
  [[nodiscard]] bool is_empty() const { return samples.train.empty() && samples.val.empty(); }

  /// Appends `sample` to a split, and sets its position.
  void add(shards::Split split, SourceSample sample) {
    sample.position = std::ssize(samples[split]);
    samples[split].push_back(std::move(sample));
  }
};

/// Larger numbers are more likely to be codes than labels.
inline constexpr std::int64_t kMaxClassNumber = 99'999;

enum class ClassMode : std::uint8_t { folders, leaves, numbers, listed, none };

/// The columns of a list, each as a heading or a number from 1. An empty one is detected.
struct ColumnNames {
  std::string image;
  std::string label;
  std::string caption;
  std::string split;
};

/// The user's choices, each of which replaces a guess.
struct SourceOptions {
  /// If empty, folders are classes unless they plainly are something else.
  std::optional<ClassMode> classes;
  Path class_list;  // For `ClassMode::listed`: a file of names, or a packed dataset.
  /// What the splits are called, where an empty name stands for none. See `choose_splits`.
  std::optional<shards::PerSplit<std::string>> splits;
  bool takes_captions = true;  // If false, sidecars are left out too.
  ColumnNames columns;
  std::string label_separator;  // If not empty, a cell of labels is a list that this parts.
  std::string encoding;         // Of lists. If empty, see `decode_text`.

  [[nodiscard]] bool takes_labels() const { return classes != ClassMode::none; }
};

/// Detects the layout of `paths` and lists the samples, leaving out the `output` folder. Throws
/// `DataError` if there are none.
[[nodiscard]] Source list_source(const std::vector<Path>& paths, const Path& output,
                                 const SourceOptions& options);

}  // namespace tarmill::shardtool::sources
