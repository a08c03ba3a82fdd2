#include "trainer/mirror/mirror.h"

#include <array>

#include "common/base/file.h"
#include "common/storage/location.h"
#include "trainer/mirror/stamp.h"

namespace tarmill::trainer::mirror {
namespace {

std::string subfolder_of(Area area) {
  return std::array{"files", "leases", "manifests"}[static_cast<std::size_t>(area)];
}

}  // namespace

bool Mirror::is_named_by(const std::string& name) {
  return name.starts_with("s3://") ||
         (storage::is_local(name) &&
          is_folder(Path(storage::local_path(name)) / subfolder_of(Area::manifests)) &&
          is_folder(Path(storage::local_path(name)) / subfolder_of(Area::leases)));
}

std::string Mirror::path(Area area, std::string_view file) {
  return fmt::format("{}/{}", subfolder_of(area), file);
}

std::vector<std::string> Mirror::list(Area area, const std::stop_token& stop) const {
  std::vector<std::string> names = folder_->list(subfolder_of(area), stop);
  std::erase_if(names, [](const std::string& file) { return !Stamp::of(file); });
  return names;
}

std::string Mirror::read(Area area, std::string_view file, const std::stop_token& stop) const {
  return folder_->read_text(path(area, file), stop);
}

void Mirror::write(Area area, std::string_view file, std::string_view text,
                   const std::stop_token& stop) const {
  folder_->write(path(area, file), storage::FileContent::of(bytes_of(text)), stop);
}

void Mirror::remove(Area area, std::string_view file, const std::stop_token& stop) const {
  folder_->remove(path(area, file), stop);
}

void Mirror::abort_uploads(std::int64_t term, const std::stop_token& stop) const {
  const auto is_abandoned = [&](const std::string& file) {
    const auto stamp = Stamp::of(file);
    return stamp && stamp->term <= term;
  };
  folder_->abort_writes(subfolder_of(Area::files), is_abandoned, stop);
}

}  // namespace tarmill::trainer::mirror
