#include "common/storage/writable_folder.h"

#include "common/storage/location.h"
#include "common/storage/mounted_folder.h"
#include "common/storage/s3_folder.h"
#include "common/storage/secrets.h"

namespace tarmill::storage {

FileContent FileContent::of(ByteView bytes) {
  return {.size = bytes.size(),
          .read = [bytes](std::uint64_t offset, std::span<std::uint8_t> into) {
            std::ranges::copy(bytes.subspan(offset, into.size()), into.begin());
          }};
}

std::string WritableFolder::read_text(const std::string& path, const std::stop_token& stop) const {
  std::string text;
  for (Bytes buffer(1 << 20);;) {
    const ByteView piece = read(path, text.size(), buffer, stop);
    text += text_of(piece);
    if (piece.size() < buffer.size()) return text;
  }
}

std::unique_ptr<WritableFolder> open_writable_folder(const std::string& name,
                                                     double timeout_seconds) {
  if (name.starts_with("s3://")) return open_s3_folder(name, timeout_seconds);
  if (is_local(name) && !name.empty()) return open_mounted_folder(name);
  throw UsageError("'{}' cannot be written to. Name a folder, or s3://BUCKET/PATH.",
                   without_secrets(name));
}

}  // namespace tarmill::storage
