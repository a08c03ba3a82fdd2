#include "common/augment/interpolation.h"

#include <array>

#include "common/recipe/yaml.h"

namespace tarmill::augment {
namespace {

// In the order of `image::Filter`.
constexpr auto kFilterNames = std::to_array<std::string_view>(
    {"bilinear", "bicubic", "box", "hamming", "lanczos", "nearest"});

}  // namespace

Interpolation Interpolation::for_scaling(const recipe::Setting& setting) {
  using enum image::Filter;
  return {setting, {bilinear, bicubic, box, hamming, lanczos, nearest}};
}

Interpolation Interpolation::for_warps(const recipe::Setting& setting) {
  using enum image::Filter;
  return {setting, {nearest, bilinear, bicubic}};
}

Interpolation::Interpolation(const recipe::Setting& setting,
                             std::initializer_list<image::Filter> allowed) {
  if (setting.is("random")) setting.set(recipe::parse_yaml("[bilinear, bicubic]"));
  std::vector<std::string_view> names;
  for (const image::Filter filter : allowed) {
    names.push_back(kFilterNames.at(static_cast<std::size_t>(filter)));
  }
  filters_.clear();
  for (const recipe::Setting& name : setting.as_list()) {
    filters_.push_back(std::data(allowed)[name.choice(names)]);
  }
  if (filters_.empty()) setting.expected("a name such as bicubic, or a list of names");
}

image::Filter Interpolation::draw(RngKey key, int use) const {
  // `Random(key)`, which makes the stage's other choices, forks its key by 0 and up.
  return filters_[Random(key.fork(-1 - use)).below(filters_.size())];
}

}  // namespace tarmill::augment
