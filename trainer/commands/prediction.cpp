#include "trainer/commands/prediction.h"

#include <algorithm>

#include "common/augment/chain.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/parallel.h"
#include "common/base/system.h"
#include "common/base/text.h"
#include "common/image/decoder.h"
#include "common/image/extensions.h"
#include "common/image/orientation.h"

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
  batch.fields.emplace(batch::Batch::kLabels,
                       Array::holding(DType::i64, std::vector<std::int64_t>(prepared.size())));
  batch.fields.emplace(batch::Batch::kWeights,
                       Array::holding(DType::f32, std::vector<float>(prepared.size())));
  return batch;
}

void print_top_k(std::span<const Path> files, const batch::TopK& top_k,
                 const std::vector<std::string>& names, bool as_json) {
  const std::size_t top = top_k.classes.size() / files.size();
  for (std::size_t row = 0; row < files.size(); ++row) {
    Json ranked = Json::array();
    std::string line = printable(files[row].native());
    for (std::size_t at = row * top; at < (row + 1) * top; ++at) {
      const auto label = static_cast<std::size_t>(top_k.classes[at]);
      const std::string name = label < names.size() ? names[label] : std::to_string(label);
      ranked.push_back(
          {{"label", label}, {"class", name}, {"probability", top_k.probabilities[at]}});
      line += fmt::format("\t{}\t{:.4f}", printable(name), top_k.probabilities[at]);
    }
    fmt::print("{}\n", as_json ? to_text({{"path", files[row].native()}, {"top", ranked}}) : line);
  }
}

}  // namespace

bool predict(const runners::TrainedModel& model, const config::TrainConfig& config,
             const std::vector<std::string>& paths, const PredictionOptions& options) {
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
  runners::check_sizes(model.model.choice, config.engine.sizes.val, shards::Split::val);
  recipe::Value stages = config.stream.stages.val;
  const augment::Chain chain(recipe::Setting(stages, "augment.val"));
  const auto classifier =
      engine::make_classifier({&model, 1}, options.device, config.engine.precision);

  // Images that keep their own sizes cannot share a batch.
  const auto micro =
      static_cast<std::size_t>(config.engine.sizes.val.empty() ? 1 : config.stream.micro);
  bool all_used = true;
  for (std::size_t first = 0; first < files.size(); first += micro) {
    std::vector<PreparedImage> images(std::min(micro, files.size() - first));
    for_each_in_parallel(images.size(), usable_cpus(), [&](std::size_t i) {
      images[i] = prepare(files[first + i], chain, options.turns_upright);
    });
    std::vector<Path> good;
    for (std::size_t i = 0; i < images.size(); ++i) {
      if (images[i].failure.empty()) {
        good.push_back(files[first + i]);
      } else {
        log::error("{}", images[i].failure);
        all_used = false;
      }
    }
    std::erase_if(images, [](const PreparedImage& one) { return !one.failure.empty(); });
    if (good.empty()) continue;
    const int top = std::min(options.top, model.model.classes);
    print_top_k(good, classifier->top_k(batch_of(images), top), model.class_names, options.json);
  }
  return all_used;
}

}  // namespace tarmill::trainer::commands
