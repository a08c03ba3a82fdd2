#include "shardtool/pack/shard_writer.h"

#include "common/shards/index_file.h"
#include "common/shards/needs.h"
#include "common/shards/scan.h"
#include "tests/support/support.h"

namespace tarmill::shardtool::pack {
namespace {

// Sample i has the key si, the label i modulo 10, and random bytes for an image.
PackedSample numbered_sample(std::size_t i) {
  Random random = random_for(static_cast<std::int64_t>(i));
  return {.key = fmt::format("s{}", i),
          .members = {{"cls", {static_cast<std::uint8_t>('0' + i % 10)}},
                      {"png", random_bytes(1 + random.below(2000U), random)}}};
}

void write_samples(const Path& path, std::size_t count, int threads) {
  const std::vector<std::uint64_t> sizes(count, 4 << 20);  // Overstated, to load in several rounds.
  ProgressBar bar("packing", count * sizes.front());
  write_shard({.path = path, .sizes = sizes, .load = numbered_sample}, threads, bar);
}

}  // namespace

TEST(ShardWriter, TheIndexFindsEverySampleAndAgreesWithAScan) {
  const TempFolder folder;
  write_samples(folder / "s.tar", 13, 3);
  const auto index = shards::read_index(*storage::open_object(folder / "s.tar.idx"));
  const auto scanned = shards::scan_shard(*storage::open_object(folder / "s.tar"),
                                          {.depth = shards::ScanDepth::checksums});
  EXPECT_TRUE(index.has_checksums && indexes_agree(index, scanned));
  EXPECT_EQ(index.signature, scanned.signature);
  ASSERT_EQ(index.samples.size(), 13U);
  const Bytes tar = read_file(folder / "s.tar");
  for (std::size_t i = 0; i < index.samples.size(); ++i) {
    const shards::MemberRecord& record = *index.find(i, {});
    EXPECT_EQ(index.key(i), numbered_sample(i).key);
    EXPECT_EQ(index.samples[i].label, i % 10);
    EXPECT_EQ(text_of(tar).substr(record.offset, record.size),
              text_of(numbered_sample(i).members[1].data));
  }
}

TEST(ShardWriter, KeepsTheSameShardAndRestoresItsIndex) {
  const TempFolder folder;
  write_samples(folder / "s.tar", 13, 3);
  const Bytes index = read_file(folder / "s.tar.idx");
  std::filesystem::remove(folder / "s.tar.idx");
  write_samples(folder / "s.tar", 13, 1);
  EXPECT_EQ(read_file(folder / "s.tar.idx"), index);
}

TEST(ShardWriter, NeverReplacesADifferentFile) {
  const TempFolder folder;
  write_samples(folder / "s.tar", 3, 1);
  const std::string same(text_of(read_file(folder / "s.tar")));
  std::string changed = same;
  changed[512] = '9';  // The first label.
  for (const std::string& other : {changed, same + "x", same.substr(0, same.size() - 1)}) {
    write_file(folder / "other.tar", bytes_of(other));
    EXPECT_THROW(write_samples(folder / "other.tar", 3, 1), DataError);
    EXPECT_TRUE(text_of(read_file(folder / "other.tar")) == other);
    EXPECT_FALSE(path_exists(folder / "other.tar.idx"));
  }
}

}  // namespace tarmill::shardtool::pack
