#include "common/shards/index.h"

#include "common/base/hash.h"
#include "common/shards/dataset.h"
#include "common/shards/scan.h"
#include "common/shards/seek_tables.h"
#include "tests/fuzz/parsers.h"
#include "tests/support/images.h"

namespace tarmill::shards {

TEST(Index, PointsAtTheImagesAndSurvivesStoring) {
  const TempFolder folder;
  const auto shard = storage::open_object(write_png_shard(folder / "a.tar", 0, 30));
  write_file(folder / "index", encode_index(scan_shard(*shard, {.depth = ScanDepth::checksums})));
  const ShardIndex index = read_index(*storage::open_object(folder / "index"));

  ASSERT_EQ(index.samples.size(), 30U);
  EXPECT_EQ(index.signature, signature_of(*shard));
  const Bytes tar = read_file(folder / "a.tar");
  for (std::size_t i = 0; i < 30; ++i) {
    ASSERT_EQ(index.members_of(i).size(), 2U);
    const MemberRecord& sample = *index.find(i, {});
    const ByteView image = ByteView(tar).subspan(sample.offset, sample.size);
    EXPECT_EQ(index.key(i), fmt::format("s{}", i));
    EXPECT_EQ(index.samples[i].label, i % 10);
    EXPECT_TRUE(text_of(image).starts_with("\x89PNG"));
    EXPECT_EQ(sample.checksum, hash_bytes(image));
  }
}

// The fixture has a JPEG with no label before one with a label, and both have seek tables.
TEST(Index, TheFirstReleasesSectionsListTheLabelledImagesWithTheirSeekTables) {
  const auto shard = storage::open_object(TESTS_FOLDER "/fixtures/all-members-1/mixed.tar");
  const ShardIndex scanned =
      scan_shard(*shard, {.depth = ScanDepth::checksums, .on_member = add_seek_table});
  Bytes stored = encode_index(scanned);
  stored[text_of(stored).find("AMEM")] = 'X';  // As a section that the reader does not know.
  stored = with_index_checksums(stored);
  const ShardIndex narrow = read_index(storage::MemoryObject("", stored));

  ASSERT_FALSE(narrow.lists_all_members);
  EXPECT_TRUE(indexes_agree(narrow, scanned));
  EXPECT_EQ(narrow_digest(narrow), narrow_digest(scanned));
  ASSERT_EQ(narrow.members.size(), 1U);
  const MemberRecord& image = narrow.members[0];
  const ByteView table = ByteView(stored).subspan(narrow.seek_tables_start + image.seek_table_start,
                                                  image.seek_table_size);
  EXPECT_FALSE(checked_seek_table(table, image.checksum).empty());
}

TEST(Index, AnyDamageIsNoticed) {
  const TempFolder folder;
  const Bytes sound =
      encode_index(scan_shard(*storage::open_object(write_png_shard(folder / "a.tar", 0, 3))));
  for (std::size_t at = 0; at < sound.size(); ++at) {
    Bytes flipped = sound;
    flipped[at] ^= 0x10U;
    for (const ByteView damaged : {ByteView(flipped), ByteView(sound).first(at)}) {
      write_file(folder / "index", damaged);
      EXPECT_THROW((void)read_index(*storage::open_object(folder / "index")), DataError) << at;
    }
  }
}

TEST(Scan, AShardCutAnywhereIsAnError) {
  const TempFolder folder;
  const Bytes whole = read_file(write_png_shard(folder / "a.tar", 0, 2));
  for (std::size_t size = 0; size < whole.size(); size += 64) {
    write_file(folder / "cut.tar", ByteView(whole).first(size));
    EXPECT_THAT(message_of<DataError>(
                    [&] { return scan_shard(*storage::open_object(folder / "cut.tar")); }),
                HasSubstr("cut.tar"))
        << size;
  }
}

TEST(Scan, JoinedTarsAreAnError) {
  const TempFolder folder;
  const Bytes second = read_file(write_png_shard(folder / "b.tar", 5, 2));
  File(write_png_shard(folder / "a.tar", 0, 2), O_WRONLY | O_APPEND).write(second);
  EXPECT_THAT(
      message_of<DataError>([&] { return scan_shard(*storage::open_object(folder / "a.tar")); }),
      HasSubstr("data after the end"));
}

TEST(Dataset, ItsFingerprintFollowsTheSamplesAndNotTheShards) {
  const TempFolder folder;
  const auto fingerprint = [](std::vector<std::string> shards) {
    return Dataset({.shards = std::move(shards)}, {}).info().fingerprint;
  };
  const std::string head = write_png_shard(folder / "head.tar", 0, 3);
  const std::string tail = write_png_shard(folder / "tail.tar", 3, 9);
  EXPECT_EQ(fingerprint({head, tail}), fingerprint({write_png_shard(folder / "all.tar", 0, 12)}));
  EXPECT_NE(fingerprint({head, tail}), fingerprint({tail, head}));
}

TEST(Index, MutantsWithRightChecksumsAreReadSafelyOrRefused) {
  const TempFolder folder;
  const auto shard = storage::open_object(write_png_shard(folder / "a.tar", 0, 3));
  const Bytes sound = encode_index(scan_shard(*shard, {.fields = {.image = {"png"}}}));
  Random random = random_for(0);
  int accepted = 0;
  for (int i = 0; i < 20'000; ++i) accepted += take_index(mutated(sound, random)) ? 1 : 0;
  EXPECT_GT(accepted, 1000);
  EXPECT_LT(accepted, 19'000);
}

TEST(Catalogue, MutantsWithRightChecksumsAreReadSafelyOrRefused) {
  const Bytes sound = read_file(Path(TESTS_FOLDER) / "fixtures/catalogue-1/_catalogue.bin");
  Random random = random_for(0);
  int accepted = 0;
  for (int i = 0; i < 20'000; ++i) accepted += take_catalogue(mutated(sound, random)) ? 1 : 0;
  EXPECT_GT(accepted, 1000);
  EXPECT_LT(accepted, 19'000);
}

}  // namespace tarmill::shards
