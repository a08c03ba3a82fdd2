#include "common/augment/chain.h"

#include <hwy/targets.h>

#include <array>

#include "common/base/hash.h"
#include "common/recipe/yaml.h"
#include "tests/support/images.h"

namespace tarmill::augment {
namespace {

constexpr std::array kSomeStages{
    "flip",
    "{resize: {size: 23}}",
    "{resize: {size: [19, 41], interpolation: lanczos}}",
    "{resize: {size: [31, 7], interpolation: nearest}}",
    "{resize: {size: 13, interpolation: box}}",
    "{resize: {size: 13, interpolation: hamming}}",
    "{center_crop: {size: [9, 30]}}",
    "{random_resized_crop: {size: 17}}",
    "{random_resized_crop: {size: 17, interpolation: bicubic}}",
    "{random_crop: {size: 12, padding: 14, pad_if_needed: true, fill: [9, 8, 7]}}",
    "{random_crop: {size: 8, padding: 9, padding_mode: edge}}",
    "{random_crop: {size: 8, padding: 9, padding_mode: reflect}}",
    "{rand_augment: {num_ops: 3, p: 0.8}}",
    "{trivial_augment_wide: {interpolation: bilinear, fill: [1, 2, 3]}}",
    "{auto_augment: {policy: svhn}}",
    "{random_rotation: {degrees: 180, interpolation: bilinear}}",
    "{color_jitter: {brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.5}}",
    "{grayscale: {p: 0.5}}",
    "{gaussian_blur: {sigma: [0, 32]}}",
    "{random_erasing: {value: random}}",
};

// These have their own pin, so that the hash of the first release's stages never has to change.
constexpr std::array kLaterStages{
    "vertical_flip",
    "{pad_to_square: {fill: [9, 8, 7]}}",
    "{resize: {size: 21, side: longer, interpolation: [nearest, lanczos]}}",
    "{random_resized_crop: {size: 17, interpolation: random}}",
    "{random_rotation: {degrees: 180, interpolation: bicubic}}",
    "{timm_rand_augment: {config: rand-m9-n4-mstd3-mmax30-inc1}}",
    "{timm_rand_augment: {config: rand-n8-mstd101, interpolation: [nearest, bilinear, bicubic]}}",
};

Chain chain_of(const std::string& yaml) {
  recipe::Value stages = recipe::parse_yaml(yaml);
  return Chain(recipe::Setting(stages, "stages"));
}

// Applies the chain, giving it only the pixels that it asked for, in a buffer of their own.
Image augmented(const Chain& chain, Image in, std::int64_t position) {
  Chain::SampledParams sampled;
  chain.draw(in.size, RngKey(0, RngPurpose::augment).fork(position), {}, sampled);
  const Image needed(in.view().crop(sampled.needs()));
  Image out(sampled.output());
  chain.apply(sampled, image::ConstImageView::dense(needed.pixels.data(), sampled.needs()),
              out.view());
  return out;
}

// Pads an image of one row whose red values are 1, 2, 3, and returns the result's red values.
std::vector<int> padded_row(const std::string& options) {
  Image in({1, 3});
  in.pixels = {1, 0, 0, 2, 0, 0, 3, 0, 0};
  const Image out = augmented(
      chain_of("[{random_crop: {size: [1, 7], padding: [2, 0], " + options + "}}]"), in, 0);
  std::vector<int> reds;
  for (std::size_t x = 0; x < out.pixels.size(); x += 3) reds.push_back(out.pixels[x]);
  return reds;
}

void expect_pinned_on_every_instruction_set(std::span<const char* const> stages,
                                            std::string_view pin) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    std::uint64_t hash = 0;
    for (const char* const stage_yaml : stages) {
      const Chain chain = chain_of(fmt::format("[{}]", stage_yaml));
      for (int position = 0; position < 40; ++position) {
        Random random = random_for(position);
        const Image in({1 + random.below(40), 1 + random.below(70)}, random);
        hash = hash_bytes(augmented(chain, in, position).pixels, hash);
      }
    }
    EXPECT_EQ(format_hash(hash), pin) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

std::string resolved(const std::string& yaml) {
  recipe::Value entry = recipe::parse_yaml(yaml);
  EXPECT_NE(read_stage(recipe::Setting(entry)), nullptr);
  return recipe::to_inline_yaml(entry);
}

image::Box crop_of(const std::string& yaml, image::Size in) {
  const Chain chain = chain_of(yaml);
  Chain::SampledParams sampled;
  chain.draw(in, RngKey(0, RngPurpose::augment), {}, sampled);
  return chain.crop(sampled);
}

}  // namespace

TEST(Chain, SkippingUnneededPixelsChangesNothing) {
  std::vector<const char*> stages(kSomeStages.begin(), kSomeStages.end());
  stages.insert(stages.end(), kLaterStages.begin(), kLaterStages.end());
  for (int seed = 0; seed < 1500; ++seed) {
    Random random = random_for(seed);
    const Image in({1 + random.below(50), 1 + random.below(50)}, random);
    Image expected = in;
    std::string yaml;
    for (int i = 0; i < 1 + seed % 4; ++i) {
      const char* const stage_yaml = stages.at(random.below(stages.size()));
      yaml += fmt::format("- {}\n", stage_yaml);
      recipe::Value entry = recipe::parse_yaml(stage_yaml);
      const auto stage = read_stage(recipe::Setting(entry));
      Params params;
      Scratch scratch;
      Image next(stage->draw(expected.size, {}, RngKey(0, RngPurpose::augment).fork(seed).fork(i),
                             params));
      stage->apply(params, expected.view(), next.view(), scratch);
      expected = next;
    }
    ASSERT_TRUE(augmented(chain_of(yaml), in, seed) == expected) << seed << "\n" << yaml;
  }
}

TEST(Chain, EveryStageIsPinnedOnEveryInstructionSet) {
  expect_pinned_on_every_instruction_set(kSomeStages, "26e5d0b03bc3f875");
  expect_pinned_on_every_instruction_set(kLaterStages, "ff35c3682babe46d");
}

TEST(Chain, SizesFollowTheSamplesSeen) {
  const Chain chain = chain_of(
      "[{random_resized_crop: {size: [[0, 8], [1.5ep, [12, 16]], [3ep, 8]]}}, rand_augment]");
  EXPECT_THAT(chain.sizes(), ElementsAre(image::Size{8, 8}, image::Size{12, 16}));
  EXPECT_EQ(chain.fixed_size({.samples = 149, .epoch_length = 100}), (image::Size{8, 8}));
  EXPECT_EQ(chain.fixed_size({.samples = 150, .epoch_length = 100}), (image::Size{12, 16}));
  EXPECT_EQ(chain.fixed_size({.samples = 300, .epoch_length = 100}), (image::Size{8, 8}));
  EXPECT_THAT(chain_of("[{resize: {size: [[0, [8, 8]], [5, 9]]}}]").sizes(), ElementsAre());

  const auto error_for = [](const char* size) {
    return message_of<UsageError>(
        [&] { return chain_of(fmt::format("[{{center_crop: {{size: {}}}}}]", size)); });
  };
  EXPECT_THAT(error_for("[[1, 8]]"), HasSubstr("size[0][0]: expected 0"));
  EXPECT_THAT(error_for("[[0, 8], [9, 9], [9, 7]]"), HasSubstr("size[2][0]: expected a larger"));
  EXPECT_THAT(error_for("[[0, 8], [1ep, 9], [500, 7]]"), HasSubstr("in the same unit"));
}

TEST(Chain, KnowsTheSizeOfAPaddedSquare) {
  const auto sizes_of = [](const char* resize, const char* rest) {
    return chain_of(fmt::format("[{{resize: {{{}}}}}, {}]", resize, rest)).sizes();
  };
  EXPECT_THAT(sizes_of("size: 24, side: longer", "flip, pad_to_square, flip"),
              ElementsAre(image::Size{24, 24}));
  EXPECT_THAT(sizes_of("size: [[0, 8], [1ep, 16]], side: longer", "pad_to_square"),
              ElementsAre(image::Size{8, 8}, image::Size{16, 16}));
  EXPECT_THAT(sizes_of("size: [8, 12]", "pad_to_square"), ElementsAre(image::Size{12, 12}));
  EXPECT_THAT(sizes_of("size: [8, 12]", "{resize: {size: 6, side: longer}}"),
              ElementsAre(image::Size{4, 6}));
  EXPECT_THAT(sizes_of("size: 24, side: longer", "flip"), ElementsAre());
  EXPECT_THAT(sizes_of("size: 24", "pad_to_square"), ElementsAre());
  EXPECT_THAT(sizes_of("size: [8, 12], side: longer", "pad_to_square"), ElementsAre());
}

TEST(Chain, TheLongerSideIsExactAndTheShorterNeverVanishes) {
  const Chain chain = chain_of("[{resize: {size: 49, side: longer}}]");
  Chain::SampledParams sampled;
  for (int height = 49; height < 3000; ++height) {
    chain.draw({height, 1}, RngKey(0, RngPurpose::augment), {}, sampled);
    ASSERT_EQ(sampled.output(), (image::Size{49, 1})) << height;
  }
}

TEST(Chain, AListOfFiltersChangesNoOtherChoice) {
  const auto chain_with = [](const char* filter) {
    return chain_of(
        fmt::format("[{{random_resized_crop: {{size: 9, interpolation: {}}}}}]", filter));
  };
  Random random = random_for(0);
  const Image in({30, 40}, random);
  int boxed = 0;
  for (int position = 0; position < 200; ++position) {
    const Image drawn = augmented(chain_with("[box, lanczos]"), in, position);
    if (drawn == augmented(chain_with("box"), in, position)) {
      ++boxed;
    } else {
      ASSERT_TRUE(drawn == augmented(chain_with("lanczos"), in, position));
    }
  }
  EXPECT_NEAR(boxed, 100, 25);
}

// A run compares its saved recipe on resume, and a loader refuses a key that it does not know.
TEST(Chain, ResolvesAResizeAsTheFirstReleaseDid) {
  EXPECT_EQ(resolved("{resize: {size: 8}}"), "{resize: {size: 8, interpolation: bilinear}}");
  EXPECT_EQ(resolved("{resize: {side: shorter, size: 8}}"), resolved("{resize: {size: 8}}"));
  EXPECT_EQ(resolved("{resize: {side: longer, size: 8, interpolation: random}}"),
            "{resize: {size: 8, interpolation: [bilinear, bicubic], side: longer}}");
}

TEST(Chain, NamesAWrongInterpolation) {
  const auto error_for = [](const char* stage) {
    return message_of<UsageError>([&] { return resolved(stage); });
  };
  EXPECT_THAT(error_for("{resize: {size: 8, interpolation: []}}"), HasSubstr("or a list of names"));
  EXPECT_THAT(error_for("{rand_augment: {interpolation: [bicubic, lanczos]}}"),
              HasSubstr("interpolation[1]: 'lanczos' is unknown"));
}

TEST(Chain, PadsAsTorchvisionDoes) {
  EXPECT_THAT(padded_row("fill: 9"), ElementsAre(9, 9, 1, 2, 3, 9, 9));
  EXPECT_THAT(padded_row("padding_mode: edge"), ElementsAre(1, 1, 1, 2, 3, 3, 3));
  EXPECT_THAT(padded_row("padding_mode: reflect"), ElementsAre(3, 2, 1, 2, 3, 2, 1));
  EXPECT_THAT(padded_row("padding_mode: symmetric"), ElementsAre(2, 1, 1, 2, 3, 3, 2));
}

TEST(Chain, CenterCropRoundsHalvesToEven) {
  Chain::SampledParams sampled;
  chain_of("[{center_crop: {size: 224}}]")
      .draw({224 + 117, 224 + 119}, RngKey(0, RngPurpose::augment), {}, sampled);
  EXPECT_EQ(sampled.needs(), (image::Box{.top = 58, .left = 60, .height = 224, .width = 224}));
}

TEST(Chain, CropIsTheDrawnBox) {
  const std::string crop = "{random_resized_crop: {size: 17, interpolation: lanczos}}";
  const Chain plain = chain_of(fmt::format("[{}]", crop));
  const Chain longer =
      chain_of(fmt::format("[{}, flip, rand_augment, gaussian_blur, random_erasing]", crop));
  for (int position = 0; position < 200; ++position) {
    const RngKey key = RngKey(0, RngPurpose::augment).fork(position);
    Chain::SampledParams sampled;
    plain.draw({375, 500}, key, {}, sampled);
    const image::Box drawn = plain.save(sampled).crop;
    ASSERT_EQ(plain.crop(sampled), drawn);
    longer.draw({375, 500}, key, {}, sampled);
    ASSERT_EQ(longer.crop(sampled), drawn);
  }
}

TEST(Chain, CropMapsAWindowBackToTheStoredImage) {
  EXPECT_EQ(crop_of("[]", {30, 40}), (image::Box{0, 0, 30, 40}));
  // Rows [16, 240) of 256, and columns [58, 282) of 341.
  EXPECT_EQ(crop_of("[{resize: {size: 256}}, {center_crop: {size: 224}}]", {375, 500}),
            (image::Box{23, 85, 329, 328}));
  EXPECT_EQ(crop_of("[{center_crop: {size: 4}}]", {4, 9}), (image::Box{0, 2, 4, 4}));
  EXPECT_EQ(crop_of("[{flip: {p: 1}}, {center_crop: {size: 4}}]", {4, 9}),
            (image::Box{0, 3, 4, 4}));
  EXPECT_EQ(crop_of("[{vertical_flip: {p: 1}}, {center_crop: {size: 4}}]", {9, 4}),
            (image::Box{3, 0, 4, 4}));
  EXPECT_EQ(crop_of("[{resize: {size: 300}}, {center_crop: {size: 2}}]", {3, 3}),
            (image::Box{1, 1, 1, 1}));
}

TEST(Chain, CropLeavesOutPadding) {
  EXPECT_EQ(crop_of("[{resize: {size: 32, side: longer}}, pad_to_square]", {75, 101}),
            (image::Box{0, 0, 75, 101}));
  EXPECT_EQ(crop_of("[{center_crop: {size: 20}}]", {10, 40}), (image::Box{0, 10, 10, 20}));
  EXPECT_EQ(crop_of("[{center_crop: {size: 4}}, {center_crop: {size: 20}}]", {40, 40}),
            (image::Box{18, 18, 4, 4}));
  EXPECT_EQ(crop_of("[{random_crop: {size: [4, 24], padding: [20, 0, 0, 0]}}, "
                    "{center_crop: {size: 4}}]",
                    {4, 4}),
            image::Box{});
}

// A resumed run must see the same pixels in every later release, on every processor.
TEST(Chain, IsPinned) {
  const Chain chain =
      chain_of("[{random_resized_crop: {size: 48}}, flip, {random_crop: {size: 40, padding: 4}}]");
  std::uint64_t hash = 0;
  for (int position = 0; position < 50; ++position) {
    Random random = random_for(position);
    hash = hash_bytes(augmented(chain, Image({75, 100}, random), position).pixels, hash);
  }
  EXPECT_EQ(format_hash(hash), "79c6b6d48ff48b56");
}

TEST(Chain, NamesAWrongStage) {
  EXPECT_THAT(message_of<UsageError>([] { return chain_of("[flip, {centre_crop: {size: 1}}]"); }),
              HasSubstr("stages[1]: 'centre_crop' is unknown. Did you mean 'center_crop'?"));
}

}  // namespace tarmill::augment
