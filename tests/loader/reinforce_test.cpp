#include <fmt/ranges.h>

#include <map>
#include <set>

#include "common/base/hash.h"
#include "common/recipe/recipe.h"
#include "common/recipe/yaml.h"
#include "common/shards/index_store.h"
#include "common/shards/tar_reader.h"
#include "common/wire/client.h"
#include "tests/fuzz/member.h"
#include "tests/loader/running_server.h"
#include "tests/support/pictures.h"
#include "trainer/reinforce/side_cars.h"

namespace tarmill {
namespace {

constexpr int kClasses = 60'000;
constexpr int kSide = 14;

ByteView pixels_in(const Batch& batch, std::size_t index) {
  const ByteView all = batch[Batch::kImages].bytes;
  const std::size_t each = all.size() / static_cast<std::size_t>(batch.count());
  return all.subspan(index * each, each);
}

// A teacher whose verdict gives away any change to any pixel.
std::vector<std::int64_t> classes_for(ByteView pixels, int top) {
  std::vector<std::int64_t> classes(top);
  for (int k = 0; k < top; ++k)
    classes[k] = static_cast<std::int64_t>(hash_bytes(pixels, k) % kClasses);
  return classes;
}

TopClasses hash_pixels(const Batch& batch, int top) {
  TopClasses scores;
  for (std::size_t i = 0; std::cmp_less(i, batch.count()); ++i) {
    std::ranges::copy(classes_for(pixels_in(batch, i), top), std::back_inserter(scores.classes));
    for (int k = 0; k < top; ++k) scores.shares.push_back(0.5F / static_cast<float>(1 << k));
  }
  return scores;
}

struct Seen {
  std::int64_t sample;
  std::int64_t label;
  float weight;
  Bytes pixels;
  std::vector<std::int64_t> classes;  // Without padding.
  float first_share;

  [[nodiscard]] bool is_plain() const { return classes == std::vector{label} && first_share == 1; }
  [[nodiscard]] bool is_as_scored() const {
    return classes == classes_for(pixels, static_cast<int>(classes.size())) &&
           first_share == static_cast<float>(32767.0 / 65535);
  }
  bool operator==(const Seen&) const = default;
};

using Members = std::vector<std::pair<std::string, Bytes>>;

Members members_in(const Path& tar) {
  const auto object = open_object(tar);
  TarReader reader(*object, TarReader::kWideWindow);
  Members members;
  while (const auto member = reader.next()) {
    const ByteView data = reader.data(*member);
    members.emplace_back(member->name, Bytes(data.begin(), data.end()));
  }
  return members;
}

void edit_members(const Path& path, const std::function<void(Members&)>& edit) {
  Members members = members_in(path);
  edit(members);
  std::filesystem::remove(index_beside(path));
  const File file(path, O_WRONLY | O_TRUNC);
  TarWriter tar([&](ByteView bytes) { file.write(bytes); });
  for (const auto& [name, data] : members) tar.add(name, data);
  tar.finish();
}

std::map<std::string, Bytes> files_in(const Path& folder) {
  std::map<std::string, Bytes> files;
  for (const Path& path : list_folder(folder)) files[path.filename()] = read_file(path);
  return files;
}

class Reinforcement : public testing::Test {
 protected:
  using Change = std::function<void(SetPlan&)>;

  void write(const std::string& name, const std::string& section, const Change& change = {},
             const Scorer& score = hash_pixels) {
    const RunningServer server(kAnyPort, Catalog({.shards = {.train = shards}}), {.threads = 2});
    const auto source = connect_to_loaders({server.endpoint()});
    Value settings = parse_yaml(fmt::format("{{size: {}, {}}}", kSide, section));
    SetPlan plan{.folder = folder / name,
                 .settings = read_reinforce(Setting(settings, "reinforce")),
                 .stream = {.micro = 32},
                 .dataset = source->describe(Split::train, {}).value_or(DatasetInfo()),
                 .classes = kClasses,
                 .teachers = {{.name = "hash", .weights_hash = 1}},
                 .normalization = "none"};
    if (change) change(plan);
    write_side_cars(*source, plan, score, {});
  }

  Path make(const std::string& name, const std::string& section, const Change& change = {}) {
    write(name, section, change);
    finish_set(folder / name);
    return folder / name;
  }

  /// What a trainer gets, by way of a recipe.
  std::vector<Seen> train(const std::vector<Path>& sets, int count, double chance = 1,
                          const std::string& more = "seed=0", const PipelineOptions& options = {}) {
    Value recipe =
        RecipeArguments(
            std::vector<std::string>{
                fmt::format("data={{train: [{}], cache: none, shuffle: {{run: 4}}}}",
                            fmt::join(shards, ", ")),
                fmt::format("objective={{name: dr, p: {}, sets: [{}]}}", chance,
                            fmt::join(std::vector<std::string>(sets.begin(), sets.end()), ", ")),
                fmt::format("augment.train=[{{center_crop: {{size: {}}}}}]", kSide),
                "batch={micro: 5, global: 5}", more})
            .load();
    const Setting root = open_recipe(recipe);
    const RunningServer server(kAnyPort, Catalog(read_data(root, Split::train)), options);
    const auto source = connect_to_loaders({server.endpoint()});
    described = source->describe(Split::train, {}).value_or(DatasetInfo());
    const StreamSettings stream = resolve_stream(root, described, 1);
    source->want(stream.job(Split::train, described),
                 {.micro = stream.micro, .stride = stream.micro, .end = count});
    std::vector<Seen> seen;
    while (std::ssize(seen) < count) add_samples(source->next({}), seen);
    return seen;
  }

  static void add_samples(const Batch& batch, std::vector<Seen>& seen) {
    const auto top = static_cast<std::size_t>(batch[Batch::kTargetClasses].shape.at(1));
    const auto shares = batch[Batch::kTargetShares].values<float>();
    for (std::size_t i = 0; std::cmp_less(i, batch.count()); ++i) {
      const ByteView pixels = pixels_in(batch, i);
      seen.push_back({.sample = batch[Batch::kSamples].values<std::int64_t>()[i],
                      .label = batch[Batch::kLabels].values<std::int64_t>()[i],
                      .weight = batch[Batch::kWeights].values<float>()[i],
                      .pixels = {pixels.begin(), pixels.end()},
                      .first_share = shares[i * top]});
      for (std::size_t k = i * top; k < (i + 1) * top && shares[k] > 0; ++k) {
        seen.back().classes.push_back(batch[Batch::kTargetClasses].values<std::int64_t>()[k]);
      }
    }
  }

  template <class Kind>
  std::string refusal(const std::vector<Path>& sets, const std::string& more = "seed=0") {
    return message_of<Kind>([&] { return train(sets, 20, 1, more); });
  }

  static std::size_t distinct(const std::vector<Seen>& seen) {
    std::set<Bytes> pictures;
    for (const Seen& one : seen) pictures.insert(one.pixels);
    return pictures.size();
  }

  Scratch folder;
  std::vector<std::string> shards{write_png_shard(folder / "a.tar", 0, 11),
                                  write_png_shard(folder / "b.tar", 11, 1),
                                  write_png_shard(folder / "c.tar", 12, 8)};
  DatasetInfo described;
};

}  // namespace

TEST_F(Reinforcement, TheStudentGetsExactlyThePixelsThatTheTeacherScored) {
  for (const char* const section :
       {"preset: rrc", "preset: ra_re", "preset: mixing", "preset: mixing_ra_re",
        "preset: mixing_ra_re, partners: dataset",
        "preset: mixing, stages: [{random_crop: {size: 14, padding: 4, padding_mode: reflect}}, "
        "flip]",
        "stages: [{resize: {size: 9, interpolation: bicubic}}, {center_crop: {size: 11}},"
        " {random_crop: {size: 16, padding: 1, pad_if_needed: true}},"
        " {random_resized_crop: {size: 14}}, horizontal_flip,"
        " {rand_augment: {num_ops: 3, p: 0.5, interpolation: bilinear, fill: 99}},"
        " {random_erasing: {value: [1, 2, 3]}}], mix: [cutmix]"}) {
    const Path set = make(format_hash(unique_number()), fmt::format("views: 7, {}", section));
    const auto seen = train({set}, 1500);
    EXPECT_TRUE(std::ranges::all_of(seen, &Seen::is_as_scored)) << section;
    EXPECT_NEAR(static_cast<double>(distinct(seen)), 20 * 7 - 1, 1) << section;
  }
}

TEST_F(Reinforcement, AViewOfALargeMemberIsReadAlone) {
  const auto seen = train({make("set", "views: 400, preset: mixing_ra_re")}, 200);
  EXPECT_TRUE(std::ranges::all_of(seen, &Seen::is_as_scored));
  EXPECT_GT(distinct(seen), 190);
}

TEST_F(Reinforcement, AViewWithRandAugmentAndErasingTakes67Bytes) {
  const Members members = members_in(make("set", "views: 50, top: 10") / "views-000001.tar");
  ASSERT_EQ(members.size(), 1);
  EXPECT_EQ(members[0].first, "s11.dr");
  EXPECT_EQ(members[0].second.size(), 16 + 50 * 67);
  EXPECT_EQ(text_of(members[0].second).substr(0, 16),
            std::string_view("TMDR\1\0\x43\0\x32\0\0\0\x0C\0\x10\0", 16));
}

TEST_F(Reinforcement, SeveralSetsAreDrawnFromByTheirViews) {
  const auto seen = train({make("one", "views: 1, top: 3, preset: rrc"),
                           make("three", "views: 3, top: 5, preset: mixing")},
                          2000, 0.8);
  std::map<std::size_t, int> by_top;
  for (const Seen& one : seen) {
    ASSERT_TRUE(one.is_plain() || one.is_as_scored());
    ++by_top[one.classes.size()];
  }
  EXPECT_NEAR(by_top[1], 400, 70);
  EXPECT_NEAR(by_top[3], 400, 70);
  EXPECT_NEAR(by_top[5], 1200, 80);
  EXPECT_EQ(described.reinforcement_classes, kClasses);
  const std::uint64_t both = described.reinforcement_fingerprint;
  EXPECT_TRUE(std::ranges::all_of(train({folder / "one"}, 100, 0), &Seen::is_plain));
  EXPECT_NE(described.reinforcement_fingerprint, both);
}

TEST_F(Reinforcement, ThreadsMemoryAndPlaceChangeNothing) {
  const auto expected = train({make("set", "views: 5, preset: mixing_ra_re")}, 200, 0.9);
  const std::uint64_t fingerprint = described.reinforcement_fingerprint;
  std::filesystem::rename(folder / "set", folder / "moved");
  std::filesystem::remove(folder / "moved/views-000000.tar.idx");
  EXPECT_TRUE(train({folder / "moved"}, 200, 0.9, "batch.micro=1",
                    {.threads = 5, .memory = 20'000, .least_kept_by_thread = 0}) == expected);
  EXPECT_EQ(described.reinforcement_fingerprint, fingerprint);
  EXPECT_FALSE(train({folder / "moved"}, 200, 0.9, "seed=1") == expected);
}

TEST_F(Reinforcement, PartnersAreOthersOfTheSameShardUnlessAnyWillDo) {
  const auto partners_of_first = [&](const std::string& scope, const char* side_car) {
    const Path set = make(scope, "views: 300, preset: mixing, partners: " + scope);
    const MemberFormat format = read_set_manifest(*open_object(set / kSetManifestName)).format();
    const Bytes member = members_in(set / side_car).front().second;
    std::set<std::uint32_t> partners;
    int mixed = 0;
    for (int view = 0; view < format.views; ++view) {
      const StoredView stored =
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

TEST(StoredMixing, BlendsAndThenPastes) {
  Picture own({1, 3});
  Picture partner({1, 3});
  std::ranges::fill(own.pixels, 100);
  std::ranges::fill(partner.pixels, 201);
  mix_pictures({.own_share = 0.25F, .pasted = Box{.left = 2, .height = 1, .width = 1}},
               partner.view(), own.view());
  EXPECT_THAT(own.pixels, ElementsAre(176, 176, 176, 176, 176, 176, 201, 201, 201));
}

TEST_F(Reinforcement, GoesOnAfterAnInterruptionOnAnyRanks) {
  const std::string section = "views: 9, preset: mixing_ra_re";
  int scored = 0;
  int most = 11 * 9 + 9 + 20;
  const Scorer counting = [&](const Batch& batch, int top) {
    scored += static_cast<int>(batch.count());
    if (scored > most) throw Cancelled();
    return hash_pixels(batch, top);
  };
  EXPECT_THROW(write("set", section, {}, counting), Cancelled);
  write_file(folder / "set/.views-000002.tar.0123456789abcdef.partial",
             bytes_of("of a killed rank"));
  EXPECT_THAT(message_of<DataError>([&] { finish_set(folder / "set"); }),
              HasSubstr("the side-car of c.tar is not there yet"));
  EXPECT_THAT(refusal<UsageError>({folder / "set"}),
              HasSubstr("set: the reinforcement set is incomplete"));

  scored = 0;
  most = 8 * 9;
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
    const auto refused = [&](const std::string& section, const Change& change = {}) {
      return message_of<UsageError>([&] { write(name, section, change); });
    };
    EXPECT_THAT(refused("views: 3, preset: rrc"), HasSubstr("differs in its stages, views"));
    EXPECT_THAT(refused("views: 2", [](SetPlan& plan) { plan.teachers[0].weights_hash = 2; }),
                HasSubstr("differs in its teachers"));
  }
  EXPECT_TRUE(files_in(folder / "finished") == finished);
  EXPECT_THAT(message_of<UsageError>([&] { write("", "views: 2"); }),
              HasSubstr("holds other shards"));
}

TEST_F(Reinforcement, RefusesWhatCannotBeStored) {
  const auto refused = [&](const std::string& section) {
    return message_of<UsageError>([&] { write("set", section); });
  };
  EXPECT_THAT(refused("stages: [flip, {random_resized_crop: {size: 8}}]"),
              HasSubstr("reinforce.stages[1]: a view can hold only these stages"));
  EXPECT_THAT(refused("stages: [{resize: {size: 8}}]"), HasSubstr("must have one size"));
  EXPECT_THAT(refused("stages: [{random_erasing: {value: random}}]"),
              HasSubstr("expected a colour"));
  EXPECT_THAT(refused("mix: [mixup, mixup]"), HasSubstr("one mixup and one cutmix"));
  const Scorer diverged = [](const Batch& batch, int top) {
    TopClasses scores = hash_pixels(batch, top);
    scores.shares.back() = std::numeric_limits<float>::quiet_NaN();
    return scores;
  };
  EXPECT_THAT(message_of<DataError>([&] { write("set", "views: 1", {}, diverged); }),
              HasSubstr("the probability nan"));
}

TEST_F(Reinforcement, ABadPictureHasNoViewsAndIsNobodysPartner) {
  edit_members(shards[2], [](Members& members) { members[1].second.resize(60); });
  const std::string section = "views: 9, preset: mixing";
  EXPECT_THAT(message_of<DataError>([&] { write("set", section); }), HasSubstr("data.max_bad"));
  int plain = 0;
  for (const Seen& one :
       train({make("set", section, [](SetPlan& plan) { plan.max_bad = 0.05; })}, 600)) {
    ASSERT_EQ(one.weight, one.sample == 12 ? 0 : 1);
    ASSERT_TRUE(one.is_as_scored() || (one.is_plain() && one.sample >= 12));
    plain += one.is_plain() && one.sample > 12 ? 1 : 0;
  }
  EXPECT_GT(plain, 0);
}

TEST_F(Reinforcement, APartnerThatRotsLaterIsNeverReplaced) {
  const Path set = make("set", "views: 9, preset: mixing");
  edit_members(shards[2], [](Members& members) { members[1].second[60] ^= 1U; });
  int left_out = 0;
  for (const Seen& one : train({set}, 600)) {
    ASSERT_TRUE(one.weight == 0 ? one.sample >= 12 : one.is_as_scored());
    left_out += one.weight == 0 && one.sample > 12 ? 1 : 0;
  }
  EXPECT_GT(left_out, 0);
}

TEST_F(Reinforcement, RefusesSetsThatDoNotFitAtStartUp) {
  const Path set = make("set", "views: 1");
  EXPECT_THAT(refusal<UsageError>({folder / "absent"}),
              HasSubstr("absent: is no reinforcement set"));
  EXPECT_THAT(refusal<UsageError>({}), HasSubstr("objective.sets: expected 1 to 64 folders"));
  EXPECT_THAT(refusal<UsageError>({set}, "augment.train=[{center_crop: {size: 9}}]"),
              HasSubstr("augment.train: its pictures share batches"));
  const Path other = make("other", "views: 1", [](SetPlan& plan) { plan.classes = kClasses + 1; });
  EXPECT_THAT(refusal<UsageError>({set, other}), HasSubstr("other has 60001 classes"));

  const std::string other_shards = "set: the reinforcement set was made for other shards: for ";
  shards.pop_back();
  EXPECT_THAT(refusal<UsageError>({set}), HasSubstr(other_shards + "c.tar (8 samples"));
  shards[1] = write_png_shard(folder / "d.tar", 99, 1);
  EXPECT_THAT(refusal<UsageError>({set}),
              AllOf(HasSubstr(other_shards + "b.tar"), HasSubstr("data.train has d.tar")));
  shards = {write_png_shard(folder / "whole.tar", 0, 20)};
  EXPECT_THAT(refusal<UsageError>({set}), HasSubstr(other_shards + "a.tar"));
}

TEST_F(Reinforcement, RefusesAJobForOtherSets) {
  const RunningServer server(kAnyPort, shards[0]);
  const auto source = connect_to_loaders({server.endpoint()});
  const DatasetInfo dataset = source->describe(Split::train, {}).value_or(DatasetInfo());
  source->want({.fingerprint = dataset.fingerprint, .sets = {.fingerprint = 7}}, {});
  EXPECT_THAT(message_of<Error>([&] { return source->next({}); }),
              HasSubstr("this loader's reinforcement sets are not set"));
  Value recipe = parse_yaml("{objective: {name: dr}}");
  EXPECT_THAT(
      message_of<UsageError>([&] { return resolve_stream(open_recipe(recipe), dataset, 1); }),
      HasSubstr("the loader has no reinforcement sets"));
}

TEST_F(Reinforcement, NamesTheShardAndKeyOfEveryFault) {
  const Path set = make("set", "views: 1, preset: ra_re, mix: [mixup, cutmix]");
  const Path side_car = set / "views-000002.tar";
  const Bytes sound = read_file(side_car);
  const auto after = [&](const std::function<void(Members&)>& edit) {
    write_file(side_car, sound);
    edit_members(side_car, edit);
    return refusal<Error>({set});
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
                          {12, {13}, "it was made for a picture of 16x13, and this one is 16x12"},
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
  const Path side_car = set / "views-000002.tar";
  const auto written = std::filesystem::last_write_time(side_car);
  Bytes bytes = read_file(side_car);
  bytes[4096 + 512 + 45] ^= 1U;  // In the second member's first probability.
  write_file(side_car, bytes);
  std::filesystem::last_write_time(side_car, written);
  EXPECT_THAT(refusal<Error>({set}),
              HasSubstr("'s13.dr' cannot be replayed: its bytes do not match"));

  const Path other = make("other", "views: 50", [](SetPlan& plan) { plan.stream.seed = 1; });
  for (const char* const name : {"views-000002.tar", "views-000002.tar.idx"}) {
    write_file(set / name, read_file(other / name));
  }
  EXPECT_THAT(refusal<DataError>({set}), HasSubstr("views-000002.tar: is not the side-car that"));
  std::filesystem::remove(side_car);
  EXPECT_THAT(refusal<IoError>({set}), HasSubstr("views-000002.tar"));
  write_file(set / kSetManifestName, bytes_of(R"({"tarmill_reinforcement": 1, "views": 0})"));
  EXPECT_THAT(refusal<DataError>({set}), HasSubstr("reinforcement.json: does not describe a"));
  write_file(set / kSetManifestName, bytes_of(R"({"tarmill_reinforcement": 2})"));
  EXPECT_THAT(refusal<DataError>({set}), HasSubstr("newer tarmill"));
}

// Its targets are hashes of its pixels, so this holds replay to the day that it was made.
TEST_F(Reinforcement, ASetOfVersion1StillReplays) {
  const Path fixtures = TESTS_FOLDER "/fixtures/format-1";
  shards = {fixtures / "shards"};
  const auto seen = train({fixtures / "reinforcement"}, 600);
  EXPECT_TRUE(std::ranges::all_of(seen, &Seen::is_as_scored));
  EXPECT_EQ(distinct(seen), 3 * described.samples);
  EXPECT_EQ(format_hash(described.reinforcement_fingerprint), "e41b1711ad315db5");
}

TEST(StoredMember, IsReplayedOrRefusedHoweverItIsChanged) {
  const Bytes sound = read_file(TESTS_FOLDER "/fuzz/seeds/member/every-part");
  ASSERT_TRUE(replay_member(sound));
  int replayed = 0;
  for (int seed = 0; seed < 5000; ++seed) {
    Random random = random_for(seed);
    replayed += replay_member(mutated(sound, random)) ? 1 : 0;
  }
  EXPECT_THAT(replayed, AllOf(testing::Gt(100), testing::Lt(2500)));
}

}  // namespace tarmill
