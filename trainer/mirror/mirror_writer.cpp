#include "trainer/mirror/mirror_writer.h"

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/storage/object.h"

namespace tarmill::trainer::mirror {

void MirrorWriter::take(MirrorLease::Watch watch, const std::stop_token& stop) {
  committed_.reset();
  may_have_abandoned_uploads_ = true;
  // In this order, the last holder deletes nothing that the manifest names.
  lease_.take(watch, stop);
  draft_ = read_manifest(mirror_, stop).value_or(Manifest{});
  forget_missing(mirror_.list(Area::files, stop));
}

StoredFile MirrorWriter::upload(std::string_view label, const storage::FileContent& content,
                                std::uint64_t hash, const std::stop_token& stop) {
  const std::string name = fmt::format("{}-{}", lease_.next_stamp().text(), label);
  const bool had_abandoned = std::exchange(may_have_abandoned_uploads_, true);
  try {
    mirror_.folder().write(Mirror::path(Area::files, name), content, stop);
  } catch (const storage::NotFound&) {
    lease_.check(stop);  // A successor aborts our upload.
    throw;
  }
  may_have_abandoned_uploads_ = had_abandoned;
  return {.name = name, .size = content.size, .hash = hash};
}

StoredFile MirrorWriter::upload(std::string_view label, std::string_view text,
                                const std::stop_token& stop) {
  return upload(label, storage::FileContent::of(bytes_of(text)), hash_bytes(bytes_of(text)), stop);
}

void MirrorWriter::commit(const std::stop_token& stop) {
  if (is_committed()) return;
  const Stamp stamp = lease_.next_stamp();
  mirror_.write(Area::manifests, stamp.text(), encode_manifest(draft_), stop);

  // What is listed before the check succeeds cannot be a successor's.
  const std::vector<std::string> manifests = mirror_.list(Area::manifests, stop);
  const std::vector<std::string> files = mirror_.list(Area::files, stop);
  lease_.check(stop);
  for (const std::string& name : manifests) {
    if (name != stamp.text()) mirror_.remove(Area::manifests, name, stop);
  }
  const std::vector<std::string> named = draft_.file_names();
  for (const std::string& name : files) {
    if (std::ranges::count(named, name) == 0) mirror_.remove(Area::files, name, stop);
  }
  if (may_have_abandoned_uploads_) abort_uploads(stamp.term, stop);
  committed_ = draft_;
  forget_missing(files);
}

void MirrorWriter::forget_missing(const std::vector<std::string>& present) {
  const auto is_missing = [&](const StoredFile& file) {
    return !std::ranges::binary_search(present, file.name);
  };
  std::erase_if(draft_.checkpoints, [&](const auto& stored) { return is_missing(stored.file); });
  draft_.events.erase(std::ranges::find_if(draft_.events, is_missing), draft_.events.end());
  if (draft_.recipe && is_missing(*draft_.recipe)) draft_.recipe.reset();
}

// Listing uploads takes a permission of its own, and a run can do without it.
void MirrorWriter::abort_uploads(std::int64_t term, const std::stop_token& stop) {
  try {
    mirror_.abort_uploads(term, stop);
  } catch (const IoError& error) {
    log::warning("the mirror may keep the parts of unfinished uploads. {}", error.what());
  }
  may_have_abandoned_uploads_ = false;
}

}  // namespace tarmill::trainer::mirror
