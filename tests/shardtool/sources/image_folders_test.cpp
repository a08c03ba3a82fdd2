#include "shardtool/sources/source.h"
#include "tests/shardtool/source_folder.h"

namespace tarmill::shardtool::sources {
namespace {

// Each sample of a split, as NAME=LABEL.
std::vector<std::string> samples_in(const SourceFolder& folder, shards::Split split) {
  const Source source = list_source({folder.path()}, folder / "out", {});
  std::vector<std::string> samples;
  for (const SourceSample& sample : source.samples[split])
    samples.push_back(fmt::format("{}={}", sample.name, sample.label));
  return samples;
}

}  // namespace

TEST(ImageFolders, FoldersWithImagesAreNumberedInByteOrder) {
  SourceFolder folder;
  folder.add_images({"dog/d.png", "cat/c.png", "Zebra/z.png", "loose.png"});
  folder.add_text("annotations/a.png", "not an image");
  EXPECT_THAT(samples_in(folder, shards::Split::train), ElementsAre("z=0", "c=1", "d=2"));
}

TEST(ImageFolders, ValidationIsValOrElseTestWithTheSameLabels) {
  for (const std::string val : {"val", "valid", "Validation"}) {
    SCOPED_TRACE(val);
    SourceFolder folder;
    folder.add_images({"train/cat/c.png", "train/dog/d.png", "test/unlabelled.png"});
    EXPECT_THAT(samples_in(folder, shards::Split::val), ElementsAre());
    folder.add_images({"test/dog/t.png"});
    EXPECT_THAT(samples_in(folder, shards::Split::val), ElementsAre("t=1"));
    folder.add_images({val + "/dog/v.png"});
    EXPECT_THAT(samples_in(folder, shards::Split::val), ElementsAre("v=1"));
    EXPECT_THAT(samples_in(folder, shards::Split::train), ElementsAre("c=0", "d=1"));
  }
}

}  // namespace tarmill::shardtool::sources
