#include "common/storage/cached_object.h"

#include <algorithm>
#include <array>
#include <vector>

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
    for (const auto& [start, end] : missing)
      fetch({.start = start, .end = std::min(end, size_)}, *blocks, offset, into, stop);
  }

 private:
  // Fetches `range`, of which only the first and last block may reach beyond `into`. The others are
  // received in place, and stored a few at a time while they are in the processor's cache.
  void fetch(const BlockFile::Range& range, const BlockFile& blocks, std::uint64_t offset,
             std::span<std::uint8_t> into, const std::stop_token& stop) const {
    constexpr std::uint64_t kBlock = BlockFile::kBlockBytes;
    constexpr std::uint64_t kPiece = BlockFile::kBlocksAtOnce * kBlock;
    if (range.end - range.start > kPiece) blocks.allocate(range);
    const auto source = inner_->stream_range(range.start, range.end);
    std::array<std::array<std::uint8_t, kBlock>, 2> edges;
    const std::uint64_t inner_end = std::min(range.end, (offset + into.size()) / kBlock * kBlock);
    for (std::uint64_t start = range.start; start < range.end; start += kPiece) {
      const std::uint64_t end = std::min(start + kPiece, range.end);
      std::vector<ByteView> parts;
      for (std::uint64_t at = start; at < end; at += parts.back().size()) {
        if (at >= offset && at < inner_end) {
          parts.emplace_back(
              source->fill(into.subspan(at - offset, std::min(end, inner_end) - at), stop));
        } else {
          parts.emplace_back(source->fill(edges[at < offset ? 0 : 1], stop));
          copy_overlap(parts.back(), at, into, offset);
        }
      }
      warn_on_io_error([&] { blocks.write(start, parts); });
    }
  }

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
  if (!cache || cache->folder() == nullptr) return inner;
  return std::make_unique<CachedObject>(std::move(inner), std::move(cache));
}

}  // namespace tarmill::storage
