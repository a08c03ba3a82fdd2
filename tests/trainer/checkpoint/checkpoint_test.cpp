#include "trainer/checkpoint/checkpoint.h"

#include "tests/support/support.h"
#include "trainer/checkpoint/checkpoint_directory.h"

namespace tarmill::trainer::checkpoint {
namespace {

Checkpoint small_checkpoint() {
  Checkpoint checkpoint{
      .progress = {.config = {.recipe = "run: '\"checksum\":\"'\n", .class_names = {"猫", "a\"b"}},
                   .lineage = {.run = 7, .starts = {{.id = 9, .samples = 32}}},
                   .task_schedule = {.samples = 64}},
      .snapshot = weights::Snapshot::allocate(
          {{.name = "model.w", .shape = {3}}, {.name = "model.n", .dtype = DType::i64}})};
  std::ranges::fill(checkpoint.snapshot.data(), 0x3C);
  return checkpoint;
}

void store_checkpoint(const Path& path) {
  AtomicFile file(path);
  write_checkpoint(small_checkpoint(), file);
  file.publish();
}

}  // namespace

TEST(Checkpoint, ComesBackAsItWent) {
  const TempFolder folder;
  store_checkpoint(folder / "c");
  const Checkpoint read = read_checkpoint(folder / "c");
  EXPECT_EQ(encode_progress(read.progress), encode_progress(small_checkpoint().progress));
  EXPECT_EQ(read.snapshot.weights_hash(), small_checkpoint().snapshot.weights_hash());
}

TEST(Checkpoint, AnyFlippedBitOrCutIsDamage) {
  const TempFolder folder;
  store_checkpoint(folder / "c");
  const Bytes sound = read_file(folder / "c");
  for (std::size_t at = 0; at < sound.size(); ++at) {
    Bytes flipped = sound;
    flipped[at] ^= static_cast<std::uint8_t>(1U << (at % 5));
    for (const ByteView damaged : {ByteView(flipped), ByteView(sound).first(at)}) {
      write_file(folder / "c", damaged);
      EXPECT_THROW((void)read_checkpoint(folder / "c"), DataError) << at;
    }
  }
}

TEST(Checkpoints, PruningSparesTheNewestTheBestAndTheKept) {
  // The best, at 55, was never written, so the one before it counts.
  const Progress progress{.task_schedule = {.kept = {20}}, .best_at = {10, 30, 55}};
  EXPECT_THAT(surplus_checkpoints({10, 20, 30, 40, 50, 60}, 2, progress), ElementsAre(10, 40));
}

}  // namespace tarmill::trainer::checkpoint
