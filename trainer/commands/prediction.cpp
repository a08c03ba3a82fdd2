#include "trainer/commands/prediction.h"

#include <algorithm>

#include "common/augment/chain.h"
#include "common/base/parallel.h"
#include "common/base/system.h"
#include "common/base/text.h"
#include "common/image/decoder.h"
#include "common/image/extensions.h"
#include "common/image/orientation.h"
#include "common/shards/manifest.h"
#include "common/storage/location.h"
#include "trainer/launch/openmp.h"

namespace tarmill::trainer::commands {
namespace {

constexpr std::uint64_t kMaxImageFile = 1 << 30;

// A format that we cannot decode counts too, so that its files are named and not passed over.
bool is_named_as_image(const Path& path) {
  constexpr std::array kOthers{".jfif", ".heic", ".avif", ".gif", ".bmp", ".tif", ".tiff"};
  const std::string extension = lower_case(path.extension().native());
  return image::extension_of(extension) || std::ranges::count(kOthers, extension) > 0;
}

void gather_images(const Path& folder, bool follows_links, std::vector<Path>& files) {
  for (const Path& entry : list_folder(folder)) {
    if (entry.filename().native().starts_with('.')) continue;
    if (!is_folder(entry)) {
      if (is_named_as_image(entry)) files.push_back(entry);
    } else if (follows_links || !is_symlink(entry)) {
      // Links are followed only at the top level, since deeper ones may form a cycle.
      gather_images(entry, /*follows_links=*/false, files);
    }
  }
}

struct PreparedImage {
  image::Size size;
  Bytes pixels;
  std::string failure;  // Empty if the image can be used.
};

PreparedImage prepare(const Path& file, const augment::Chain& chain, bool turns_upright) {
  try {
    const Bytes bytes = File::for_reading(file).read_all(kMaxImageFile);
    image::Decoder decoder;
    image::ConstImageView image = decoder.decode(image::Box::whole(decoder.open(bytes)));
    image::ImageBuffer upright;
    if (turns_upright)
      image = image::apply_orientation(image, image::exif_orientation(bytes), upright);
    augment::Chain::SampledParams sampled;
    chain.draw(image.box.size(), RngKey(0, RngPurpose::augment), {}, sampled);
    PreparedImage result{.size = sampled.output(), .pixels = Bytes(sampled.output().bytes())};
    chain.apply(sampled, image,
                image::ImageView::dense(result.pixels.data(), image::Box::whole(result.size)));
    return result;
  } catch (const image::BadImage& bad) {
    return {.failure = fmt::format("{}: {}. Save it again as JPEG, PNG or WebP.", file.string(),
                                   bad.what())};
  } catch (const Error& error) {
    return {.failure = error.what()};
  }
}

batch::Batch batch_of(std::span<const PreparedImage> prepared) {
  Bytes pixels;
  for (const PreparedImage& one : prepared)
    pixels.insert(pixels.end(), one.pixels.begin(), one.pixels.end());
  Array images = Array::holding(DType::u8, std::move(pixels));
  images.shape = {std::ssize(prepared), prepared[0].size.height, prepared[0].size.width,
                  image::kChannels};
  batch::Batch batch;
  batch.fields.emplace(batch::Batch::kImages, std::move(images));
  batch.fields.emplace(batch::Batch::kWeights,
                       Array::holding(DType::f32, std::vector<float>(prepared.size())));
  return batch;
}

bool is_shards(const std::string& word) {
  if (!storage::is_local(word)) return true;
  if (!is_folder(word)) return storage::has_tar_extension(word);
  if (path_exists(Path(word) / shards::kManifestName)) return true;
  const auto is_tar = [](const Path& entry) { return storage::has_tar_extension(entry.native()); };
  if (std::ranges::none_of(list_folder(word), is_tar)) return false;
  std::vector<Path> images;
  gather_images(word, /*follows_links=*/true, images);
  return images.empty();
}

std::vector<Path> images_in(const std::vector<std::string>& paths) {
  std::vector<Path> files;
  for (const Path path : paths) {
    const std::size_t before = files.size();
    if (is_folder(path)) {
      gather_images(path, /*follows_links=*/true, files);
    } else {
      files.push_back(path);
    }
    if (files.size() == before) throw UsageError("{}: holds no images.", path.string());
  }
  return files;
}

}  // namespace

bool names_shards(const std::vector<std::string>& words) {
  const auto count = std::ranges::count_if(words, is_shards);
  if (count > 0 && count < std::ssize(words))
    throw UsageError("name either images or shards. For both, run the command twice.");
  return count > 0;
}

void predict_on_files(const OpenedWeights& weights, const std::vector<std::string>& paths,
                      loop::PredictionRequest request, const launch::LaunchOptions& options,
                      bool turns_upright, PredictionWriter& writer) {
  if (options.placement.ranks.value_or(1) > 1) {
    throw UsageError(
        "--ranks is for shards. Leave it out, or pack the images first: shardtool pack IMAGES "
        "SHARDS --classes none --val-share 0");
  }
  const config::TrainConfig& config = weights.config;
  const std::vector<Path> files = images_in(paths);
  const int threads = options.threads > 0 ? options.threads : usable_cpus();
  const tensor::Device device = launch::first_device(options.device);
  launch::start_openmp_leaving_no_file();
  tensor::use_threads(threads);
  const loop::Predictor predictor(weights.model(), config, device, request, std::ssize(files));
  recipe::Value stages = config.stream.stages.val;
  const augment::Chain chain(recipe::Setting(stages, "augment.val"));

  // Images that keep their own sizes cannot share a batch.
  const auto micro =
      static_cast<std::size_t>(config.engine.sizes.val.empty() ? 1 : config.stream.micro);
  for (std::size_t first = 0; first < files.size(); first += micro) {
    std::vector<PreparedImage> images(std::min(micro, files.size() - first));
    for_each_in_parallel(images.size(), threads, [&](std::size_t i) {
      images[i] = prepare(files[first + i], chain, turns_upright);
    });
    std::vector<Path> good;
    for (std::size_t i = 0; i < images.size(); ++i) {
      if (images[i].failure.empty()) {
        good.push_back(files[first + i]);
      } else {
        writer.add({.failure = images[i].failure});
      }
    }
    std::erase_if(images, [](const PreparedImage& one) { return !one.failure.empty(); });
    if (good.empty()) continue;
    for (std::size_t row = 0; loop::Prediction& prediction : predictor.predict(batch_of(images))) {
      prediction.path = good[row++];
      writer.add(prediction);
    }
  }
}

}  // namespace tarmill::trainer::commands
