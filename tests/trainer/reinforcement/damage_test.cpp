#include "tests/fuzz/member.h"
#include "tests/trainer/reinforcement/fixture.h"

namespace tarmill::trainer::reinforcement {

using tarmill::reinforcement::kSetManifestName;

TEST_F(Reinforcement, APartnerThatIsDamagedLaterIsNeverReplaced) {
  const Path set = make("set", "views: 9, preset: mixing");
  edit_members(shards[2], [](Members& members) { members[1].second[60] ^= 1U; });
  int left_out = 0;
  for (const ServedSample& sample : train({set}, 600)) {
    ASSERT_TRUE(sample.weight == 0 ? sample.number >= 12 : sample.is_as_scored());
    left_out += sample.weight == 0 && sample.number > 12 ? 1 : 0;
  }
  EXPECT_GT(left_out, 0);
}

TEST_F(Reinforcement, RefusesSetsThatDoNotFitAtStartUp) {
  const Path set = make("set", "views: 1");
  EXPECT_THAT(error_of<UsageError>({folder / "absent"}),
              HasSubstr("absent: is no reinforcement set"));
  EXPECT_THAT(error_of<UsageError>({}), HasSubstr("objective.sets: expected 1 to 64 folders"));
  EXPECT_THAT(error_of<UsageError>({set}, "augment.train=[{center_crop: {size: 9}}]"),
              HasSubstr("augment.train: its images share batches"));
  const Path other = make("other", "views: 1", [](SetPlan& plan) { plan.classes = kClasses + 1; });
  EXPECT_THAT(error_of<UsageError>({set, other}), HasSubstr("other has 60001 classes"));

  const std::string other_shards = "set: the reinforcement set was made for other shards: for ";
  shards.pop_back();
  EXPECT_THAT(error_of<UsageError>({set}), HasSubstr(other_shards + "c.tar (8 samples"));
  shards[1] = write_png_shard(folder / "d.tar", 99, 1);
  EXPECT_THAT(error_of<UsageError>({set}),
              AllOf(HasSubstr(other_shards + "b.tar"), HasSubstr("data.train has d.tar")));
  shards = {write_png_shard(folder / "whole.tar", 0, 20)};
  EXPECT_THAT(error_of<UsageError>({set}), HasSubstr(other_shards + "a.tar"));
}

TEST_F(Reinforcement, RefusesAJobForOtherSets) {
  const loader::server::RunningServer server(loader::server::kAnyPort, shards[0]);
  const auto source = client::connect_to_loaders({server.endpoint()});
  const shards::DatasetInfo dataset =
      source->describe(shards::Split::train, {}, {}).value_or(shards::DatasetInfo());
  source->set_plan({.fingerprint = dataset.fingerprint, .sets = {.fingerprint = 7}}, {});
  EXPECT_THAT(message_of<Error>([&] { return source->next({}); }),
              HasSubstr("this loader's reinforcement sets are not set"));
  recipe::Value recipe = recipe::parse_yaml("{objective: {name: dr, sets: null}}");
  EXPECT_THAT(message_of<UsageError>(
                  [&] { return batch::resolve_stream(recipe::open_recipe(recipe), dataset, 1); }),
              HasSubstr("the loader has no reinforcement sets"));
}

TEST_F(Reinforcement, NamesTheShardAndKeyOfEveryFault) {
  const Path set = make("set", "views: 1, preset: ra_re, mix: [mixup, cutmix]");
  const Path sidecar = set / "views-000002.tar";
  const Bytes intact = read_file(sidecar);
  const auto after = [&](const std::function<void(Members&)>& edit) {
    write_file(sidecar, intact);
    edit_members(sidecar, edit);
    return error_of<Error>({set});
  };
  EXPECT_THAT(after([](Members& members) { members[1].first = "x.dr"; }),
              AllOf(HasSubstr("views-000002.tar: has 'x' where"), HasSubstr("c.tar has 's13'")));
  EXPECT_THAT(after([](Members& members) { members.pop_back(); }), HasSubstr("c.tar has 's19'"));

  const std::string named = "views-000002.tar: 's13.dr' cannot be replayed: ";
  EXPECT_THAT(after([](Members& members) { members[1].second.pop_back(); }),
              HasSubstr(named + "it has 125 bytes, not 126"));
  struct Fault {
    std::size_t offset;
    Bytes bytes;
    const char* message;
  };
  for (const Fault& fault :
       std::vector<Fault>{{4, {2}, "its header is not that of 1 views"},
                          {12, {13}, "it was made for an image of 16x13, and this one is 16x12"},
                          {16, {99}, "its crop of"},
                          {20, {0}, "its crop is empty"},
                          {24, {0x5F}, "its flags, 95,"},
                          {25, {14}, "its operation 14"},
                          {25, {10, 0, 0, 0xC0, 0x7F}, "its operation 10 with magnitude nan"},
                          {24, {0x1C, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 15}, "its erased box of"},
                          {43, {20}, "its partner 20 is out of range"},
                          {47, {0, 0, 0, 0x40}, "its MixUp share 2 is"},
                          {55, {15}, "its CutMix box of"},
                          {59, {99}, "its crop of"},
                          {90, {0xFF, 0xFF}, "its class 65535 is out of range for 60000"}}) {
    EXPECT_THAT(after([&](Members& members) {
                  std::ranges::copy(fault.bytes, &members[1].second[fault.offset]);
                }),
                HasSubstr(named + fault.message));
  }
}

TEST_F(Reinforcement, NoticesDamagedAndStrayFiles) {
  const Path set = make("set", "views: 50");
  const Path sidecar = set / "views-000002.tar";
  const auto written = std::filesystem::last_write_time(sidecar);
  Bytes bytes = read_file(sidecar);
  bytes[4096 + 512 + 45] ^= 1U;  // In the second member's first probability.
  write_file(sidecar, bytes);
  std::filesystem::last_write_time(sidecar, written);
  EXPECT_THAT(error_of<Error>({set}),
              HasSubstr("'s13.dr' cannot be replayed: its bytes do not match"));

  const Path other = make("other", "views: 50", [](SetPlan& plan) { plan.stream.seed = 1; });
  for (const char* const name : {"views-000002.tar", "views-000002.tar.idx"}) {
    write_file(set / name, read_file(other / name));
  }
  EXPECT_THAT(error_of<DataError>({set}), HasSubstr("views-000002.tar: is not the sidecar that"));
  std::filesystem::remove(sidecar);
  EXPECT_THAT(error_of<IoError>({set}), HasSubstr("views-000002.tar"));
  write_file(set / kSetManifestName, bytes_of(R"({"tarmill_reinforcement": 1, "views": 0})"));
  EXPECT_THAT(error_of<DataError>({set}), HasSubstr("reinforcement.json: does not describe a"));
  write_file(set / kSetManifestName, bytes_of(R"({"tarmill_reinforcement": 2})"));
  EXPECT_THAT(error_of<DataError>({set}), HasSubstr("newer tarmill"));
}

TEST(StoredMember, IsReplayedOrRefusedHoweverItIsChanged) {
  const Bytes intact = read_file(TESTS_FOLDER "/fuzz/seeds/member/every-part");
  ASSERT_TRUE(replay_member(intact));
  int replayed = 0;
  for (int seed = 0; seed < 5000; ++seed) {
    Random random = random_for(seed);
    replayed += replay_member(mutated(intact, random)) ? 1 : 0;
  }
  EXPECT_THAT(replayed, AllOf(testing::Gt(100), testing::Lt(2500)));
}

}  // namespace tarmill::trainer::reinforcement
