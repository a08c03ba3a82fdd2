#include "trainer/mirror/mirror_writer.h"

#include "tests/trainer/mirror/test_mirror.h"
#include "trainer/mirror/download.h"

namespace tarmill::trainer::mirror {
namespace {

/// A leader whose whole output is one text, which it replaces with a longer one at each commit.
struct TextWriter {
  TextWriter(const Path& path, std::int64_t generation)
      : folder(std::make_shared<InterruptedFolder>(path)),
        writer(Mirror(folder), {.group = 1, .generation = generation}, 0.1) {}

  void take() {
    writer.take(MirrorLease::Watch::yes, {});
    text = download_text(writer.mirror(), writer.draft().events, {});
    writer.commit({});
  }

  void append(std::string_view more) {
    writer.draft().events = {writer.upload("text", text += more, {})};
    writer.commit({});
  }

  void append_unless_fenced(std::string_view more) {
    try {
      append(more);
    } catch (const lease::LeaseLost&) {
      return;
    }
  }

  std::shared_ptr<InterruptedFolder> folder;
  MirrorWriter writer;
  std::string text;
};

std::string mirrored_text(const Path& path) {
  const Mirror mirror(path, 1);
  return download_text(mirror, read_manifest(mirror, {}).value_or(Manifest{}).events, {});
}

}  // namespace

TEST(MirrorWriter, AFailureAtAnyOperationLeavesTheOldStateOrTheNewAndARetryLeavesNoLitter) {
  for (int operation = 0;; ++operation) {
    const TempFolder folder;
    TextWriter leader(folder.path(), 1);
    leader.take();
    leader.append("old");
    leader.folder->interrupt_at(operation, [] { throw IoError("the store is gone"); });
    try {
      leader.append(", new");
      ASSERT_TRUE(leader.folder->call_off());
      break;
    } catch (const IoError&) {
      EXPECT_THAT(mirrored_text(folder.path()), testing::AnyOf("old", "old, new")) << operation;
    }
    leader.append("");
    EXPECT_EQ(mirrored_text(folder.path()), "old, new");
    EXPECT_EQ(list_folder(folder / "files").size(), 1);
    EXPECT_EQ(list_folder(folder / "manifests").size(), 1);
  }
}

TEST(MirrorWriter, ALeaderThatWakesAtAnyOperationChangesNothingOfItsSuccessors) {
  for (int operation = 0;; ++operation) {
    const TempFolder folder;
    TextWriter old(folder.path(), 1);
    TextWriter successor(folder.path(), 2);
    old.take();
    old.append("a");
    old.folder->interrupt_at(operation, [&] {
      successor.take();
      successor.append("S");
    });
    old.append_unless_fenced("b");
    if (old.folder->call_off()) break;
    old.append_unless_fenced("c");
    EXPECT_THAT(successor.text, testing::AnyOf("aS", "abS")) << operation;
    EXPECT_EQ(mirrored_text(folder.path()), successor.text) << operation;
  }
}

TEST(MirrorWriter, ASuccessorStartsFromAWholeStateWheneverTheLastLeaderCommits) {
  for (int operation = 0;; ++operation) {
    const TempFolder folder;
    TextWriter old(folder.path(), 1);
    TextWriter successor(folder.path(), 2);
    old.take();
    old.append("a");
    successor.folder->interrupt_at(operation, [&] { old.append_unless_fenced("b"); });
    successor.take();
    if (successor.folder->call_off()) break;
    EXPECT_THAT(successor.text, testing::AnyOf("a", "ab")) << operation;
    EXPECT_EQ(mirrored_text(folder.path()), successor.text) << operation;
  }
}

TEST(MirrorWriter, DeletesNeitherAStrangersFileNorFilesWhoseManifestIsLost) {
  const TempFolder folder;
  TextWriter leader(folder.path(), 1);
  leader.take();
  leader.append("a");
  write_file(folder / "files/notes.txt", bytes_of("mine"));
  leader.append("b");
  write_file(list_folder(folder / "manifests").front(), bytes_of("{"));
  EXPECT_THAT(message_of<DataError>([&] { TextWriter(folder.path(), 2).take(); }),
              HasSubstr("manifest is lost or damaged"));
  EXPECT_EQ(list_folder(folder / "files").size(), 2);
}

}  // namespace tarmill::trainer::mirror
