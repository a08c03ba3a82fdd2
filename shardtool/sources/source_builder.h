#pragma once

#include <string>
#include <vector>

#include "shardtool/files/file_tree.h"
#include "shardtool/sources/classes.h"
#include "shardtool/sources/source.h"

namespace tarmill::shardtool::sources {

/// Collects the files that a layout takes for images, and makes a `Source` of those that really
/// are. An image is recognised by its first bytes, not by its name.
class SourceBuilder {
 public:
  /// With `takes_sidecars`, the added `.txt` and `.json` files annotate the images beside them.
  explicit SourceBuilder(Source start, bool takes_sidecars = false)
      : source_(std::move(start)), takes_sidecars_(takes_sidecars) {}

  /// `class_name` is empty for all files or for none. An empty `caption` is no caption. `sort_as`,
  /// if given, stands for the file's path in the order of samples and in the key.
  void add(shards::Split split, files::SourceFile file, std::string class_name,
           std::string caption = "", std::string sort_as = "");
  /// Adds a file that may be a sidecar, but is not to be packed as an image.
  void add_sidecar(files::SourceFile file);
  /// Adds the file at `path` in the tree, or counts it as missing.
  void add_listed(shards::Split split, const files::FileTree& tree, const std::string& path,
                  std::string class_name);
  void leave_out(const std::string& reason, const std::string& file) {
    source_.warnings.leave_out(reason, file);
  }

  [[nodiscard]] Source& source() { return source_; }

  /// Returns the source, with its samples sorted by path. If the source has no classes yet, it gets
  /// the sorted names of the classes that have an image. Otherwise its classes must include every
  /// `class_name` that was added.
  [[nodiscard]] Source finish() &&;

 private:
  struct Candidate {
    shards::Split split = shards::Split::train;
    bool may_be_image = true;
    bool is_sidecar = false;
    files::SourceFile file;
    std::string sort_as;
    std::string class_name;
    std::string problem;  // Why the file cannot be packed, and the remedy. Empty if it can be.
    Annotations annotations;

    [[nodiscard]] std::string_view sort_key() const {
      return sort_as.empty() ? file.path : sort_as;
    }
  };

  void probe();
  void attach_sidecars();
  void leave_out_unusable();
  void note_lack_of(std::string_view field, const std::string& what);

  Source source_;
  const bool takes_sidecars_;
  std::vector<Candidate> candidates_;
};

}  // namespace tarmill::shardtool::sources
