#include "trainer/mirror/download.h"

#include "common/base/log.h"
#include "common/base/parallel.h"
#include "common/storage/location.h"

namespace tarmill::trainer::mirror {
namespace {

void copy_stored_file(const Mirror& mirror, const StoredFile& stored, const File& file,
                      const std::stop_token& stop) {
  constexpr std::uint64_t kPieceBytes = 16 << 20;
  constexpr int kPiecesAtOnce = 4;
  file.resize(0);
  const std::size_t pieces = (stored.size + kPieceBytes - 1) / kPieceBytes;
  for_each_in_parallel(pieces, kPiecesAtOnce, [&](std::size_t i) {
    const std::uint64_t offset = i * kPieceBytes;
    Bytes piece(std::min(kPieceBytes, stored.size - offset));
    const std::string path = Mirror::path(Area::files, stored.name);
    if (mirror.folder().read(path, offset, piece, stop).size() < piece.size())
      throw DataError("it is cut short");
    file.write_at(offset, piece);
  });
}

}  // namespace

std::string download_text(const Mirror& mirror, std::span<const StoredFile> pieces,
                          const std::stop_token& stop) {
  std::string text;
  for (const StoredFile& piece : pieces) text += mirror.read(Area::files, piece.name, stop);
  return text;
}

std::optional<checkpoint::Progress> download_checkpoint(
    const Mirror& mirror, std::span<const StoredCheckpoint> candidates, const File& file,
    const std::stop_token& stop) {
  for (std::size_t i = candidates.size(); i-- > 0;) {
    const StoredFile& stored = candidates[i].file;
    try {
      copy_stored_file(mirror, stored, file, stop);
      return checkpoint::read_checkpoint(file.path()).progress;
    } catch (const DataError& error) {
      log::warning("{} is damaged: {}",
                   storage::name_in(mirror.name(), Mirror::path(Area::files, stored.name)),
                   error.what());
    }
  }
  return std::nullopt;
}

void throw_all_damaged(const Mirror& mirror) {
  throw DataError(
      "{}: every checkpoint is damaged. Restore one from a copy, or empty the mirror to train from "
      "the start.",
      mirror.name());
}

}  // namespace tarmill::trainer::mirror
