#include "common/augment/chain.h"

#include <array>

#include "common/augment/stages.h"
#include "common/base/hash.h"
#include "common/recipe/yaml.h"
#include "tests/support/pictures.h"

namespace tarmill {
namespace {

Chain chain_of(const std::string& yaml) {
  Value stages = parse_yaml(yaml);
  return Chain(Setting(stages, "stages"));
}

// Gives the chain only the pixels that it asked for, in memory of their own.
Picture augmented(const Chain& chain, Picture in, std::int64_t position) {
  Chain::Draft draft;
  chain.draw(in.size, 0, position, draft);
  const Picture needed(in.view().crop(draft.needs()));
  Picture out(draft.output());
  chain.apply(draft, ConstView::dense(needed.pixels.data(), draft.needs()), out.view());
  return out;
}

// The red values of the first row, for a picture of one row whose red values are 1, 2, 3.
std::vector<int> padded_row(const std::string& options) {
  Picture in({1, 3});
  in.pixels = {1, 0, 0, 2, 0, 0, 3, 0, 0};
  const Picture out = augmented(
      chain_of("[{random_crop: {size: [1, 7], padding: [2, 0], " + options + "}}]"), in, 0);
  std::vector<int> reds;
  for (std::size_t x = 0; x < out.pixels.size(); x += 3) reds.push_back(out.pixels[x]);
  return reds;
}

}  // namespace

TEST(Chain, SkippingUnneededPixelsChangesNothing) {
  struct Step {
    const char* name;
    const char* options;
    std::unique_ptr<Stage> (*make)(const Setting&);
  };
  constexpr auto kSteps = std::to_array<Step>({
      {"flip", "{}", make_flip},
      {"resize", "{size: 23}", make_resize},
      {"center_crop", "{size: [9, 30]}", make_center_crop},
      {"random_resized_crop", "{size: 17}", make_random_resized_crop},
      {"random_crop", "{size: 12, padding: 14, pad_if_needed: true, fill: 9}", make_random_crop},
      {"random_crop", "{size: 8, padding: 9, padding_mode: edge}", make_random_crop},
      {"random_crop", "{size: 8, padding: 9, padding_mode: reflect}", make_random_crop},
  });
  for (int seed = 0; seed < 500; ++seed) {
    Random random = random_for(seed);
    const Picture in({3 + random.below(50), 3 + random.below(50)}, random);
    Picture expected = in;
    std::string yaml;
    for (int i = 0; i < 1 + seed % 4; ++i) {
      const Step& step = kSteps.at(random.below(kSteps.size()));
      yaml += fmt::format("- {{{}: {}}}\n", step.name, step.options);
      Value options = parse_yaml(step.options);
      const auto stage = step.make(Setting(options));
      Params params;
      Picture next(
          stage->draw(expected.size, seed, Key(0, Purpose::augment).fork(seed).fork(i), params));
      stage->apply(params, expected.view(), next.view());
      expected = next;
    }
    ASSERT_TRUE(augmented(chain_of(yaml), in, seed) == expected) << seed << "\n" << yaml;
  }
}

TEST(Chain, PadsAsTorchvisionDoes) {
  EXPECT_THAT(padded_row("fill: 9"), ElementsAre(9, 9, 1, 2, 3, 9, 9));
  EXPECT_THAT(padded_row("padding_mode: edge"), ElementsAre(1, 1, 1, 2, 3, 3, 3));
  EXPECT_THAT(padded_row("padding_mode: reflect"), ElementsAre(3, 2, 1, 2, 3, 2, 1));
  EXPECT_THAT(padded_row("padding_mode: symmetric"), ElementsAre(2, 1, 1, 2, 3, 3, 2));
}

TEST(Chain, CenterCropRoundsHalvesToEven) {
  Chain::Draft draft;
  chain_of("[{center_crop: {size: 224}}]").draw({224 + 117, 224 + 119}, 0, 0, draft);
  EXPECT_EQ(draft.needs(), (Box{.top = 58, .left = 60, .height = 224, .width = 224}));
}

// A resumed run must see the same pixels in every later release, on every processor.
TEST(Chain, IsPinned) {
  const Chain chain =
      chain_of("[{random_resized_crop: {size: 48}}, flip, {random_crop: {size: 40, padding: 4}}]");
  std::uint64_t hash = 0;
  for (int position = 0; position < 50; ++position) {
    Random random = random_for(position);
    hash = hash_bytes(augmented(chain, Picture({75, 100}, random), position).pixels, hash);
  }
  EXPECT_EQ(format_hash(hash), "79c6b6d48ff48b56");
}

TEST(Chain, NamesAWrongStage) {
  EXPECT_THAT(message_of<UsageError>([] { return chain_of("[flip, {centre_crop: {size: 1}}]"); }),
              HasSubstr("stages[1]: 'centre_crop' is unknown. Did you mean 'center_crop'?"));
}

}  // namespace tarmill
