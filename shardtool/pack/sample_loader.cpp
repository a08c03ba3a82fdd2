#include "shardtool/pack/sample_loader.h"

#include <algorithm>

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/text.h"

namespace tarmill::shardtool::pack {

std::string name_in_key(const sources::SourceSample& sample) {
  constexpr std::size_t kMaxNameBytes = 64;
  std::string name = sample.name.substr(0, kMaxNameBytes);
  std::ranges::replace_if(name, [](char c) { return !is_alphanumeric(c) && c != '-'; }, '_');
  return name;
}

PackedSample SampleLoader::load(const sources::SourceSample& sample) {
  Bytes image = sample.read();
  PackedSample packed{.key = fmt::format("{:08}_{}", sample.position, name_in_key(sample)),
                      .origin = {.path = sample.path, .hash = hash_bytes(image)}};
  const std::string& shown = sample.path.empty() ? packed.key : sample.path;
  try {
    Transcoded result = transcode(image, options_);
    if (!result.bytes.empty()) image = std::move(result.bytes);
    const std::scoped_lock lock(mutex_);
    converted_ += result.is_converted ? 1 : 0;
    shrunk_ += result.is_shrunk ? 1 : 0;
    turned_ += result.is_turned ? 1 : 0;
    if (result.blank) warnings_.note(std::string(*result.blank), shown);
  } catch (const image::BadImage&) {
    const std::scoped_lock lock(mutex_);
    warnings_.note("damaged (kept, but they will have weight 0; shardtool verify says why)", shown);
  }
  if (has_labels_) {
    const std::string label = std::to_string(sample.label);
    packed.members.push_back({.field = "cls", .data = {label.begin(), label.end()}});
  }
  const std::string field(image::image_field(image).value_or("jpg"));
  packed.members.push_back({.field = field, .data = std::move(image)});
  for (const sources::Annotation& annotation : sample.annotations.all())
    packed.members.push_back({.field = std::string(annotation.field), .data = annotation.read()});
  return packed;
}

void SampleLoader::report() const {
  warnings_.warn();
  if (converted_ > 0) log::info("converted {} to PNG", count_of(converted_, "image"));
  if (shrunk_ > 0) log::info("shrank {}", count_of(shrunk_, "image"));
  if (turned_ > 0) log::info("turned {} upright", count_of(turned_, "image"));
}

}  // namespace tarmill::shardtool::pack
