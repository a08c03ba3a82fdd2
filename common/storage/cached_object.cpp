#include "common/storage/cached_object.h"

#include <array>

#include "common/storage/block_file.h"

namespace tarmill::storage {
namespace {

class CachedObject final : public Object {
 public:
  CachedObject(std::unique_ptr<Object> inner, std::shared_ptr<Cache> cache)
      : inner_(std::move(inner)),
        cache_(std::move(cache)),
        size_(inner_->identity().size),
        entry_{.kind = CacheEntry::Kind::ranges, .object = inner_->identity().hash()} {}

  [[nodiscard]] const std::string& name() const override { return inner_->name(); }
  [[nodiscard]] Identity identity() const override { return inner_->identity(); }

  [[nodiscard]] bool has_ranges() const override { return inner_->has_ranges(); }
  void lose_patience() override { inner_->lose_patience(); }

  void read(std::uint64_t offset, std::span<std::uint8_t> into,
            const std::stop_token& stop) const override {
    std::optional<BlockFile> blocks;
    std::vector<BlockFile::Range> missing;
    warn_on_io_error([&] {
      auto opened = offset + into.size() <= size_ ? open_blocks() : std::nullopt;
      if (opened) missing = opened->read(offset, into);
      blocks = std::move(opened);
    });
    if (!blocks) {
      inner_->read(offset, into, stop);
      return;
    }

    // Fetch a piece at a time, so that it stays in the processor's cache for both copies.
    std::array<std::uint8_t, BlockFile::kBlocksAtOnce * BlockFile::kBlockBytes> buffer;
    for (const auto& [start, end] : missing) {
      const auto source = inner_->stream_range(start, std::min(end, size_));
      for (std::uint64_t at = start; at < std::min(end, size_); at += buffer.size()) {
        const ByteView piece = source->fill(buffer, stop);
        copy_overlap(piece, at, into, offset);
        warn_on_io_error([&] { blocks->write(at, piece); });
      }
    }
  }

 private:
  [[nodiscard]] std::optional<BlockFile> open_blocks() const {
    const std::uint64_t stored = BlockFile::stored_size(size_);
    auto file = cache_->find(entry_);
    if (!file || file->status().size < stored) file = cache_->admit(entry_, stored);
    if (!file) return std::nullopt;
    return BlockFile(*std::move(file), entry_.object);
  }

  template <class Action>
  void warn_on_io_error(const Action& action) const {
    try {
      action();
    } catch (const IoError& failure) {
      cache_->warn(failure);
    }
  }

  const std::unique_ptr<Object> inner_;
  const std::shared_ptr<Cache> cache_;
  const std::uint64_t size_;
  const CacheEntry entry_;
};

}  // namespace

std::unique_ptr<Object> through_cache(std::unique_ptr<Object> inner, std::shared_ptr<Cache> cache) {
  return std::make_unique<CachedObject>(std::move(inner), std::move(cache));
}

}  // namespace tarmill::storage
