#include "common/shards/seek_tables.h"

#include <algorithm>
#include <atomic>
#include <limits>

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/image/jpeg.h"

namespace tarmill {
namespace {

class SeekTableSource final : public Object {
 public:
  explicit SeekTableSource(std::unique_ptr<Object> file) : file_(std::move(file)) {}

  [[nodiscard]] const std::string& name() const override { return file_->name(); }
  [[nodiscard]] Identity identity() const override { return file_->identity(); }

  void read(std::uint64_t offset, std::span<std::uint8_t> into,
            const std::stop_token& stop) const override {
    try {
      if (!is_lost_) return file_->read(offset, into, stop);
    } catch (const Error& error) {
      // Storage that is away may come back, but an index that has changed will not change back.
      is_lost_ = dynamic_cast<const DataError*>(&error) != nullptr || !may_return();
      static std::atomic_flag warned;
      if (!warned.test_and_set())
        log::warning("going on without some seek tables: {}", error.what());
    }
    std::ranges::fill(into, 0);
  }

 private:
  [[nodiscard]] bool may_return() const { return ++failures_ < kMostFailures; }

  static constexpr int kMostFailures = 64;

  const std::unique_ptr<Object> file_;
  mutable std::atomic<int> failures_ = 0;
  mutable std::atomic<bool> is_lost_ = false;
};

}  // namespace

void add_seek_table(ShardIndex& index, ByteView stored_picture) {
  const Bytes table = make_seek_table(stored_picture);
  Bytes& tables = index.seek_tables;
  if (table.empty() || tables.size() + table.size() + 8 > std::numeric_limits<std::uint32_t>::max())
    return;
  index.seek_table_ends.resize(index.samples.size() - 1, static_cast<std::uint32_t>(tables.size()));
  const std::uint64_t checksum = hash_bytes(table, index.samples.back().checksum);
  for (const ByteView part : {bytes_of<std::uint64_t>({&checksum, 1}), ByteView(table)}) {
    tables.insert(tables.end(), part.begin(), part.end());
  }
  index.seek_table_ends.push_back(static_cast<std::uint32_t>(tables.size()));
}

ByteView checked_seek_table(ByteView stored, std::uint64_t picture_checksum) {
  if (stored.size() <= sizeof(std::uint64_t)) return {};
  const ByteView table = stored.subspan(sizeof(std::uint64_t));
  return ByteReader(stored).get<std::uint64_t>() == hash_bytes(table, picture_checksum)
             ? table
             : ByteView();
}

std::unique_ptr<Object> as_seek_table_source(std::unique_ptr<Object> index_file) {
  return std::make_unique<SeekTableSource>(std::move(index_file));
}

}  // namespace tarmill
