#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/storage/writable_folder.h"

/// A copy of a run's checkpoints, recipe and events, in a bucket or another folder. The layout is
/// in docs/formats.md.
namespace tarmill::trainer::mirror {

/// The subfolders of a mirror.
enum class Area : std::uint8_t { files, leases, manifests };

/// The files of a mirror. It sees only those whose names have a `Stamp`, so that nothing of the
/// user's is ever deleted. It may be copied, and used from any thread.
class Mirror {
 public:
  /// Touches no storage. Throws `UsageError` unless `name` is a path or an `s3://` name.
  Mirror(const std::string& name, double timeout_seconds)
      : folder_(storage::open_writable_folder(name, timeout_seconds)) {}
  explicit Mirror(std::shared_ptr<const storage::WritableFolder> folder)
      : folder_(std::move(folder)) {}

  /// Whether a name that is given for a run stands for a mirror, and not for a run folder.
  [[nodiscard]] static bool is_named_by(const std::string& name);

  [[nodiscard]] const std::string& name() const { return folder_->name(); }
  [[nodiscard]] const storage::WritableFolder& folder() const { return *folder_; }
  [[nodiscard]] static std::string path(Area area, std::string_view file);

  /// Oldest first.
  [[nodiscard]] std::vector<std::string> list(Area area, const std::stop_token& stop) const;
  [[nodiscard]] std::string read(Area area, std::string_view file,
                                 const std::stop_token& stop) const;
  void write(Area area, std::string_view file, std::string_view text,
             const std::stop_token& stop) const;
  void remove(Area area, std::string_view file, const std::stop_token& stop) const;
  /// Frees the space of the unfinished uploads that writers up to `term` have left.
  void abort_uploads(std::int64_t term, const std::stop_token& stop) const;

 private:
  std::shared_ptr<const storage::WritableFolder> folder_;
};

}  // namespace tarmill::trainer::mirror
