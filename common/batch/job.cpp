#include "common/batch/job.h"

#include <array>
#include <limits>

#include "common/base/text.h"
#include "common/recipe/json_value.h"
#include "common/reinforcement/member_format.h"
#include "common/shards/braces.h"

namespace tarmill::batch {

std::string encode_job(const Job& job) {
  Json json{{"split", name_of(job.split)},
            {"fingerprint", format_hash(job.fingerprint)},
            {"seed", job.seed},
            {"run", job.shuffle.run},
            {"width", job.shuffle.width},
            {"stages", recipe::json_from(job.stages)}};
  if (!job.outputs.is_null()) json["outputs"] = recipe::json_from(job.outputs);
  if (job.replaces_bad) json["replace_bad"] = true;
  if (job.shuffle.shards > 0) json["shards"] = job.shuffle.shards;
  if (job.depends_on_layout()) json["layout"] = format_hash(job.layout);
  if (job.step > 1) json["step"] = job.step;
  if (job.sets.fingerprint != 0) {
    json["sets"] = format_hash(job.sets.fingerprint);
    json["p"] = job.sets.chance;
  }
  if (job.views.count > 0) {
    json["views"] = job.views.count;
    json["mix"] = recipe::json_from(job.views.mix);
    json["partners"] = reinforcement::partner_scope_name(job.views.partners_from_any_shard);
  }
  return to_text(json);
}

Job decode_job(std::string_view text) {
  recipe::Value tree = recipe::parse_json(text, "the job");
  const recipe::Setting root(tree, "job");
  root.declare(
      "{split: train, fingerprint: null, seed: 0, run: 1, width: 1, stages: [], shards: 0,"
      " layout: null, step: 1, sets: null, p: 0, views: 0, mix: [], partners: shard,"
      " outputs: null, replace_bad: false}");
  Job job{
      .split = shards::kSplits.at(root.key("split").choice(
          std::array{name_of(shards::Split::train), name_of(shards::Split::val)})),
      .fingerprint = recipe::read_hash(root.key("fingerprint")),
      .seed = static_cast<std::uint64_t>(
          root.key("seed").integer(0, std::numeric_limits<std::int64_t>::max())),
      .shuffle = {.run = root.key("run").small_integer(1, kMaxRunLength),
                  .width = root.key("width").small_integer(1, kMaxGlobalBatch),
                  .shards = root.key("shards").small_integer(0, shards::kMaxShards)},
      .stages = root.key("stages").value(),
      .outputs = root.key("outputs").value(),
      .replaces_bad = root.key("replace_bad").boolean(),
      .step = root.key("step").small_integer(1, kMaxGlobalBatch),
      .sets = {.fingerprint = root.key("sets").is_null() ? 0 : recipe::read_hash(root.key("sets")),
               .chance = root.key("p").number(0, 1)},
      .views = {
          .count = root.key("views").small_integer(0, reinforcement::kMaxViews),
          .mix = root.key("mix").value(),
          .partners_from_any_shard = reinforcement::read_partner_scope(root.key("partners"))}};
  if (job.depends_on_layout()) job.layout = recipe::read_hash(root.key("layout"));
  const bool replays = job.sets.fingerprint != 0;
  const bool makes_views = job.views.count > 0;
  if ((replays && makes_views) || ((replays || makes_views) && job.split == shards::Split::val)) {
    root.refuse("sets and views exclude each other, and are only for the training split.");
  }
  if ((replays || makes_views) && (job.replaces_bad || !job.outputs.is_null()))
    root.refuse("reinforcement has outputs of its own, and replaces no sample.");
  return job;
}

}  // namespace tarmill::batch
