#include "common/shards/seek_tables.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <unordered_map>

#include "common/base/clock.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/image/jpeg/codec.h"

namespace tarmill::shards {
namespace {

class SeekTableSource final : public storage::Object {
 public:
  explicit SeekTableSource(std::unique_ptr<storage::Object> file) : file_(std::move(file)) {
    file_->lose_patience();
  }

  [[nodiscard]] const std::string& name() const override { return file_->name(); }
  [[nodiscard]] storage::Identity identity() const override { return file_->identity(); }

  void read(std::uint64_t offset, std::span<std::uint8_t> into,
            const std::stop_token& stop) const override {
    constexpr double kSkipSeconds = 600;
    try {
      if (age_.seconds() >= skip_until_) {
        file_->read(offset, into, stop);
        return;
      }
    } catch (const Error& error) {
      skip_until_ = age_.seconds() + kSkipSeconds;
      static std::atomic_flag warned;
      if (!warned.test_and_set())
        log::warning("going on without some seek tables: {}", error.what());
    }
    std::ranges::fill(into, 0);
  }

 private:
  const std::unique_ptr<storage::Object> file_;
  const Stopwatch age_;
  // After a failure, reads are skipped until this age, or each would retry for the whole patience.
  mutable std::atomic<double> skip_until_ = 0;
};

}  // namespace

void add_seek_table(ShardIndex& index, std::string_view /*key*/, ByteView stored) {
  const Bytes table = image::jpeg::make_seek_table(stored);
  Bytes& tables = index.seek_tables;
  if (table.empty() || tables.size() + table.size() + 8 > std::numeric_limits<std::uint32_t>::max())
    return;
  MemberRecord& image = index.members.own().back();
  image.seek_table_start = static_cast<std::uint32_t>(tables.size());
  const std::uint64_t checksum = hash_bytes(table, image.checksum);
  for (const ByteView part : {bytes_of<std::uint64_t>({&checksum, 1}), ByteView(table)}) {
    tables.insert(tables.end(), part.begin(), part.end());
  }
  image.seek_table_size = static_cast<std::uint32_t>(tables.size()) - image.seek_table_start;
}

void adopt_seek_tables(ShardIndex& index, const ShardIndex& narrow) {
  std::unordered_map<std::uint64_t, MemberRecord> by_offset;
  for (const MemberRecord& image : narrow.members) by_offset.emplace(image.offset, image);
  for (MemberRecord& member : index.members.own()) {
    const auto known = by_offset.find(member.offset);
    if (known == by_offset.end()) continue;
    known->second.field = member.field;
    member = known->second;
  }
  index.seek_tables_start = narrow.seek_tables_start;
}

ByteView checked_seek_table(ByteView stored, std::uint64_t image_checksum) {
  if (stored.size() <= sizeof(std::uint64_t)) return {};
  const ByteView table = stored.subspan(sizeof(std::uint64_t));
  return ByteReader(stored).get<std::uint64_t>() == hash_bytes(table, image_checksum) ? table
                                                                                      : ByteView();
}

std::unique_ptr<storage::Object> as_seek_table_source(std::unique_ptr<storage::Object> index_file) {
  return std::make_unique<SeekTableSource>(std::move(index_file));
}

}  // namespace tarmill::shards
