#include "common/stream/job.h"

#include <array>
#include <limits>

#include "common/base/error.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/recipe/setting.h"
#include "common/shards/braces.h"

namespace tarmill {
namespace {

Json json_from(const Value& value) {
  if (value.kind == Value::Kind::null) return nullptr;
  if (value.kind == Value::Kind::scalar) return value.text;
  Json json = value.kind == Value::Kind::list ? Json::array() : Json::object();
  for (const Value& child : value.children) {
    if (json.is_array()) {
      json.push_back(json_from(child));
    } else {
      json[child.key] = json_from(child);
    }
  }
  return json;
}

Value value_from(const nlohmann::json& json, int depth) {
  if (depth > kMaxValueDepth) throw UsageError("the job is nested too deeply.");
  if (json.is_null()) return {};
  if (json.is_string()) return Value::scalar(json.get<std::string>());
  if (json.is_primitive()) return Value::scalar(json.dump());
  Value value{.kind = json.is_array() ? Value::Kind::list : Value::Kind::map};
  for (const auto& [key, child] : json.items()) {
    value.children.push_back(value_from(child, depth + 1));
    value.children.back().key = key;
  }
  return value;
}

}  // namespace

std::string encode_job(const Job& job) {
  Json json{{"split", name_of(job.split)},
            {"fingerprint", format_hash(job.fingerprint)},
            {"seed", job.seed},
            {"run", job.shuffle.run},
            {"width", job.shuffle.width},
            {"stages", json_from(job.stages)}};
  if (job.shuffle.shards > 0) {
    json["shards"] = job.shuffle.shards;
    json["layout"] = format_hash(job.layout);
  }
  if (job.step > 1) json["step"] = job.step;
  return to_text(json);
}

Job decode_job(std::string_view text) {
  const auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) throw UsageError("the job is not a JSON object.");
  Value tree = value_from(json, 0);
  const Setting job(tree, "job");
  job.declare(
      "{split: train, fingerprint: null, seed: 0, run: 1, width: 1, stages: [],"
      " shards: 0, layout: null, step: 1}");
  const auto read_hash = [](const Setting& setting) {
    const auto hash = parse_hash(setting.text());
    if (!hash) setting.expected("sixteen hexadecimal digits");
    return *hash;
  };
  const int shards = job.key("shards").small_integer(0, kMaxShards);
  return {.split = kSplits.at(
              job.key("split").choice(std::array{name_of(Split::train), name_of(Split::val)})),
          .fingerprint = read_hash(job.key("fingerprint")),
          .layout = shards > 0 ? read_hash(job.key("layout")) : 0,
          .seed = static_cast<std::uint64_t>(
              job.key("seed").integer(0, std::numeric_limits<std::int64_t>::max())),
          .shuffle = {.run = job.key("run").small_integer(1, kMaxRunLength),
                      .width = job.key("width").small_integer(1, kMaxGlobalBatch),
                      .shards = shards},
          .stages = job.key("stages").value(),
          .step = job.key("step").small_integer(1, kMaxGlobalBatch)};
}

}  // namespace tarmill
