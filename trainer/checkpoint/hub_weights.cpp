#include "trainer/checkpoint/hub_weights.h"

#include <fcntl.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/recipe/json_value.h"
#include "common/storage/cached_object.h"
#include "common/storage/secrets.h"
#include "trainer/weights/weight_file.h"

namespace tarmill::trainer::checkpoint {
namespace {

// Null if the repository has no such file.
std::unique_ptr<storage::Object> find_in_repository(const config::WeightsSource& source,
                                                    std::string_view filename) {
  const std::string& name = source.path.native();
  auto parts = split(std::string_view(name).substr(storage::kHubPrefix.size()), "/");
  std::erase(parts, "");
  if (parts.size() != 2 || source.which != config::Which::last) {
    throw UsageError("{}: expected hf://OWNER/NAME[@REVISION], with no choice of best or ema.",
                     storage::without_secrets(name));
  }
  auto file = storage::find_object(
      fmt::format("{}models/{}/{}/{}", storage::kHubPrefix, parts[0], parts[1], filename),
      source.storage);
  return file ? storage::through_cache(std::move(file), source.cache) : nullptr;
}

// timm's transform for evaluation, at the size of training. Null if it is not a square centre crop.
Json stages_from(const Json& timm) {
  const int side = timm.at("input_size").at(1);
  if (timm.at("input_size").at(2) != side || timm.value("crop_mode", "center") != "center")
    return {};
  const auto resized = static_cast<int>(side / timm.value("crop_pct", 0.875));
  return {{{"resize", {{"size", resized}, {"interpolation", timm.at("interpolation")}}}},
          {{"center_crop", {{"size", side}}}}};
}

Json recipe_from(const std::string& architecture, const Json& timm) {
  const bool is_native =
      std::ranges::count(models::native_models(), architecture, &models::ModelKind::name) > 0;
  Json recipe;
  // The refusal of an unknown name says how to make a model file for it.
  recipe["model"]["name"] = is_native ? architecture : "timm:" + architecture;
  recipe["augment"]["normalize"] = {{"mean", timm.at("mean")}, {"std", timm.at("std")}};
  if (const Json stages = stages_from(timm); !stages.is_null()) recipe["augment"]["val"] = stages;
  return recipe;
}

}  // namespace

WeightsDescription describe_hub_weights(const config::WeightsSource& source) {
  constexpr std::uint64_t kMaxConfigBytes = 16'000'000;
  const auto file = find_in_repository(source, "config.json");
  if (!file) return {};
  try {
    const Json config = Json::parse(storage::read_whole(*file, kMaxConfigBytes));
    if (!config.contains("pretrained_cfg")) return {};
    const Json recipe = recipe_from(config.at("architecture"), config.at("pretrained_cfg"));
    return {.recipe = recipe::parse_json(to_text(recipe), file->name()),
            .class_names = config.value("label_names", std::vector<std::string>())};
  } catch (const Json::exception& error) {
    throw DataError("{}: is not as timm writes it ({}). Download the weights, and name that file.",
                    file->name(), error.what());
  }
}

weights::Snapshot read_hub_weights(const config::WeightsSource& source) {
  auto file = find_in_repository(source, "model.safetensors");
  if (!file) file = find_in_repository(source, "pytorch_model.bin");
  if (!file) {
    throw UsageError(
        "{}: has neither model.safetensors nor pytorch_model.bin. Download its weights, and name "
        "that file.",
        source.path.string());
  }
  const File copy = scratch_file();
  Bytes block(16 << 20);
  for (std::uint64_t offset = 0, size = file->identity().size; offset < size;
       offset += block.size()) {
    block.resize(std::min<std::uint64_t>(block.size(), size - offset));
    file->read(offset, block, {});
    copy.write(block);
  }
  return weights::read_weights(
      File(file->name(), Descriptor(fcntl(copy.descriptor(), F_DUPFD_CLOEXEC, 0))));
}

}  // namespace tarmill::trainer::checkpoint
