#include "common/augment/operation_stage.h"

#include "common/augment/options.h"

namespace tarmill::augment {
namespace {

struct SampledOperations {
  Operations operations;
  std::array<image::Filter, Operations::kCapacity> filters{};  // One for each operation.
  image::Size image;

  [[nodiscard]] auto non_identity_count() const {
    return std::ranges::count_if(operations.all(), [](const Operation& operation) {
      return operation.kind != Operation::Kind::identity;
    });
  }
};

}  // namespace

OperationStage::OperationStage(const recipe::Setting& options)
    : chance_(options.key("p").number(0, 1)) {
  if (options.value().find("fill") == nullptr) return;
  interpolation_ = Interpolation::for_warps(options.key("interpolation"));
  fill_ = read_colour(options.key("fill"));
}

// Each operation draws its own filter, as in timm.
void OperationStage::record(const Operations& operations, image::Size in, RngKey key,
                            Params& params) const {
  SampledOperations sampled{.operations = operations, .image = in};
  for (int i = 0; i < std::ssize(operations.all()); ++i)
    sampled.filters.at(i) = interpolation_.draw(key, i);
  params.set(sampled);
}

image::Size OperationStage::draw(image::Size in, TrainingProgress /*progress*/, RngKey key,
                                 Params& params) const {
  Random random(key);
  record(random.uniform() < chance_ ? choose(in, random) : Operations(), in, key, params);
  return in;
}

image::Box OperationStage::needs(const Params& params, image::Box out) const {
  const auto sampled = params.get<SampledOperations>();
  return sampled.non_identity_count() == 0 ? out : image::Box::whole(sampled.image);
}

void OperationStage::apply(const Params& params, image::ConstImageView in, image::ImageView out,
                           Scratch& scratch) const {
  const auto sampled = params.get<SampledOperations>();
  const image::Box whole = image::Box::whole(sampled.image);
  auto remaining = sampled.non_identity_count();
  for (std::size_t i = 0; i < sampled.operations.all().size(); ++i) {
    const Operation& operation = sampled.operations.all()[i];
    if (operation.kind == Operation::Kind::identity) continue;
    const bool ends_in_out = --remaining == 0 && out.box == whole;
    const image::ImageView result =
        ends_in_out ? out : scratch.between_operations[remaining % 2].view(whole);
    operation.apply(in.crop(whole), {.filter = sampled.filters[i], .fill = fill_}, result,
                    scratch.within_operation);
    if (ends_in_out) return;
    in = result;
  }
  image::copy_pixels(in, out);
}

Stage::Effect OperationStage::effect(const Params& params) const {
  return params.get<SampledOperations>().non_identity_count() == 0 ? Effect::none : Effect::other;
}

void OperationStage::save(const Params& params, Choices& choices) const {
  choices.operations = params.get<SampledOperations>().operations;
}

image::Size OperationStage::restore(image::Size in, const Choices& choices, Params& params) const {
  for (const auto& [kind, magnitude] : choices.operations.all()) {
    const int number = static_cast<int>(kind);
    if (number >= Operation::kStoredKinds || !magnitudes_of(kind).holds(magnitude)) {
      throw DataError("its operation {} with magnitude {} is out of range", number, magnitude);
    }
  }
  record(choices.operations, in, kReplayKey, params);
  return in;
}

}  // namespace tarmill::augment
