#include "common/shards/index_memory.h"

#include <sys/mman.h>

#include <array>

#include "common/base/hash.h"

namespace tarmill::shards {
namespace {

// Linux allows a process 65,530 mappings by default.
constexpr int kMaxMappings = 50'000;

// The widest records come first, so that all are aligned when laid end to end.
std::array<ByteView, 3> arrays_of(const ShardIndex& index) {
  return {bytes_of(index.members.view()), bytes_of(index.samples.view()),
          bytes_of(index.keys.view())};
}

template <class T>
void show_next(Records<T>& records, ByteReader& mapped) {
  const ByteView bytes = mapped.take(records.view().size_bytes());
  records.replace_by({reinterpret_cast<const T*>(bytes.data()), records.size()});
}

// Maps `entry`, if it holds exactly `expected`. Returns null if not.
void* map_if_equal(storage::Cache& cache, const storage::CacheEntry& entry, ByteView expected) {
  const auto file = cache.find(entry);
  if (!file || file->status().size != expected.size()) return nullptr;
  void* const start = mmap(nullptr, expected.size(), PROT_READ, MAP_SHARED, file->descriptor(), 0);
  if (start == MAP_FAILED) return nullptr;
  if (std::memcmp(start, expected.data(), expected.size()) != 0) {
    munmap(start, expected.size());
    return nullptr;
  }
  madvise(start, expected.size(), MADV_DONTNEED);  // Comparing the pages was no use of them.
  return start;
}

}  // namespace

void IndexMemory::admit(ShardIndex& index, std::uint64_t shard, storage::Cache* cache) {
  if (index.memory || index.samples.empty()) return;
  std::uint64_t bytes = 0;
  for (const ByteView array : arrays_of(index)) bytes += array.size();
  if (private_bytes_ + bytes > budget_ && cache != nullptr && try_mapping(index, shard, *cache))
    return;
  private_bytes_ += bytes;
  index.memory = {
      nullptr, [self = shared_from_this(), bytes](const void*) { self->private_bytes_ -= bytes; }};
}

bool IndexMemory::try_mapping(ShardIndex& index, std::uint64_t shard, storage::Cache& cache) {
  if (mappings_ >= kMaxMappings) return false;
  ByteWriter arrays;
  for (const ByteView array : arrays_of(index)) arrays.append(array);
  const storage::CacheEntry entry{.kind = storage::CacheEntry::Kind::index,
                                  .object = shard,
                                  .variant = hash_bytes(arrays.view())};
  cache.claim(shard);
  void* start = map_if_equal(cache, entry, arrays.view());
  if (start == nullptr) {
    cache.keep(entry, arrays.view());
    start = map_if_equal(cache, entry, arrays.view());
  }
  if (start == nullptr) return false;

  ++mappings_;
  const std::size_t size = arrays.view().size();
  index.memory = {start, [self = shared_from_this(), size](void* mapping) {
                    munmap(mapping, size);
                    --self->mappings_;
                  }};
  ByteReader mapped({static_cast<const std::uint8_t*>(start), size});
  show_next(index.members, mapped);
  show_next(index.samples, mapped);
  show_next(index.keys, mapped);
  return true;
}

}  // namespace tarmill::shards
