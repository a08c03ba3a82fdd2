#include "tests/trainer/reinforcement/fixture.h"

namespace tarmill::trainer::reinforcement {

using tarmill::reinforcement::kSetManifestName;
using tarmill::reinforcement::read_set_manifest;

TEST_F(Reinforcement, AViewWithRandAugmentAndErasingTakes67Bytes) {
  const Members members = members_in(make("set", "views: 50, top: 10") / "views-000001.tar");
  ASSERT_EQ(members.size(), 1);
  EXPECT_EQ(members[0].first, "s11.dr");
  EXPECT_EQ(members[0].second.size(), 16 + 50 * 67);
  EXPECT_EQ(text_of(members[0].second).substr(0, 16),
            std::string_view("TMDR\1\0\x43\0\x32\0\0\0\x0C\0\x10\0", 16));
}

TEST_F(Reinforcement, PartnersComeFromTheSameShardUnlessTheScopeIsTheDataset) {
  const auto partners_of_first = [&](const std::string& scope, const char* sidecar) {
    const Path set = make(scope, "views: 300, preset: mixing, partners: " + scope);
    const auto format = read_set_manifest(*storage::open_object(set / kSetManifestName)).format();
    const Bytes member = members_in(set / sidecar).front().second;
    std::set<std::uint32_t> partners;
    int mixed = 0;
    for (int view = 0; view < format.views; ++view) {
      const auto stored =
          format.read(member, ByteView(member).subspan(format.offset_of(view))).view;
      EXPECT_LE(stored.own_share.value_or(0), 0.5);
      if (!stored.is_mixed()) continue;
      partners.insert(stored.partner);
      ++mixed;
    }
    EXPECT_NEAR(mixed, 225, 30);
    return partners;
  };
  EXPECT_THAT(partners_of_first("shard", "views-000002.tar"),
              ElementsAre(13, 14, 15, 16, 17, 18, 19));
  EXPECT_THAT(partners_of_first("shard", "views-000001.tar"), ElementsAre(11));
  EXPECT_THAT(partners_of_first("dataset", "views-000001.tar"),
              AllOf(testing::SizeIs(19), testing::Not(testing::Contains(11))));
}

TEST_F(Reinforcement, ResumesAfterAnInterruptionOnAnyRanks) {
  const std::string section = "views: 9, preset: mixing_ra_re";
  int scored = 0;
  int limit = 11 * 9 + 9 + 20;
  const Scorer counting = [&](const batch::Batch& batch, int top) {
    scored += static_cast<int>(batch.count());
    if (scored > limit) throw Cancelled();
    return hash_pixels(batch, top);
  };
  EXPECT_THROW(write("set", section, {}, counting), Cancelled);
  write_file(folder / "set/.views-000002.tar.0123456789abcdef.partial",
             bytes_of("of a killed rank"));
  EXPECT_THAT(message_of<DataError>([&] { finish_set(folder / "set"); }),
              HasSubstr("the sidecar of c.tar is not there yet"));
  EXPECT_THAT(error_of<UsageError>({folder / "set"}),
              HasSubstr("set: the reinforcement set is incomplete"));

  scored = 0;
  limit = 8 * 9;
  for (const int rank : {1, 0, 0}) {
    write(
        "set", section,
        [&](SetPlan& plan) {
          plan.rank = rank;
          plan.ranks = 2;
          plan.stream.micro = 7;
          plan.teachers[0].name = "moved";
        },
        counting);
  }
  EXPECT_EQ(scored, 8 * 9);
  finish_set(folder / "set");
  finish_set(folder / "set");
  EXPECT_TRUE(files_in(folder / "set") == files_in(make("calm", section)));
}

TEST_F(Reinforcement, AFolderIsNeverSharedWithAnotherPlan) {
  write("begun", "views: 2", [](SetPlan& plan) { plan.ranks = 3; });
  const auto finished = files_in(make("finished", "views: 2"));
  for (const char* const name : {"begun", "finished"}) {
    const auto error_for = [&](const std::string& section, const Change& change = {}) {
      return message_of<UsageError>([&] { write(name, section, change); });
    };
    EXPECT_THAT(error_for("views: 3, preset: rrc"), HasSubstr("differs in its stages, views"));
    EXPECT_THAT(error_for("views: 2", [](SetPlan& plan) { plan.teachers[0].weights_hash = 2; }),
                HasSubstr("differs in its teachers"));
  }
  EXPECT_TRUE(files_in(folder / "finished") == finished);
  EXPECT_THAT(message_of<UsageError>([&] { write("", "views: 2"); }),
              HasSubstr("holds other shards"));
}

TEST_F(Reinforcement, RefusesWhatCannotBeStored) {
  const auto error_for = [&](const std::string& section) {
    return message_of<UsageError>([&] { write("set", section); });
  };
  EXPECT_THAT(error_for("stages: [flip, {random_resized_crop: {size: 8}}]"),
              HasSubstr("reinforce.stages[1]: a view can hold only these stages"));
  EXPECT_THAT(error_for("stages: [{resize: {size: 8}}]"), HasSubstr("must have one size"));
  EXPECT_THAT(error_for("stages: [{random_erasing: {value: random}}]"),
              HasSubstr("expected a colour"));
  EXPECT_THAT(error_for("stages: [{resize: {size: [8, 8], interpolation: random}}]"),
              HasSubstr("interpolation: expected one name"));
  for (const char* const stage : {"vertical_flip", "pad_to_square", "timm_rand_augment"}) {
    EXPECT_THAT(error_for(fmt::format("stages: [{{resize: {{size: [8, 8]}}}}, {}]", stage)),
                HasSubstr("reinforce.stages[1]: a view can hold only these stages"));
  }
  EXPECT_THAT(error_for("mix: [mixup, mixup]"), HasSubstr("one mixup and one cutmix"));
  const Scorer diverged = [](const batch::Batch& batch, int top) {
    batch::TopK scores = hash_pixels(batch, top);
    scores.probabilities.back() = std::numeric_limits<float>::quiet_NaN();
    return scores;
  };
  EXPECT_THAT(message_of<DataError>([&] { write("set", "views: 1", {}, diverged); }),
              HasSubstr("the probability nan"));
}

TEST_F(Reinforcement, ABadImageHasNoViewsAndIsNobodysPartner) {
  edit_members(shards[2], [](Members& members) { members[1].second.resize(60); });
  const std::string section = "views: 9, preset: mixing";
  EXPECT_THAT(message_of<DataError>([&] { write("set", section); }), HasSubstr("data.max_bad"));
  int plain = 0;
  for (const ServedSample& sample :
       train({make("set", section, [](SetPlan& plan) { plan.max_bad = 0.05; })}, 600)) {
    ASSERT_EQ(sample.weight, sample.number == 12 ? 0 : 1);
    ASSERT_TRUE(sample.is_as_scored() || (sample.is_plain() && sample.number >= 12));
    plain += sample.is_plain() && sample.number > 12 ? 1 : 0;
  }
  EXPECT_GT(plain, 0);
}

}  // namespace tarmill::trainer::reinforcement
