#include "trainer/run/replica.h"

#include <utility>

#include "common/recipe/yaml.h"

namespace tarmill {
namespace {

TrainSettings settings_of(const Contract& contract) {
  Value recipe = parse_yaml(contract.recipe, "the run's recipe");
  return read_settings(recipe);
}

}  // namespace

Replica::Replica(Proposal proposal)
    : proposal_(std::move(proposal)),
      progress_{.contract = draw_up(proposal_)},
      train_set_(proposal_.datasets.train.value_or(DatasetInfo{})),
      settings_(settings_of(progress_.contract)) {
  use_threads(progress_.contract.threads);
  engine_ = make_engine(settings_.engine, proposal_.device);
}

void Replica::adopt(Progress progress, const std::optional<Snapshot>& snapshot,
                    std::int64_t generation) {
  TrainSettings settings = settings_of(progress.contract);
  settings.run = settings_.run;  // Each machine may mount it elsewhere.
  // Of the engine's settings, only an inherited `auto` can differ from what was proposed.
  auto rebuilt = settings.engine.classes == settings_.engine.classes
                     ? nullptr
                     : make_engine(settings.engine, proposal_.device);
  if (snapshot) (rebuilt ? rebuilt : engine_)->restore(*snapshot);

  if (rebuilt) engine_ = std::move(rebuilt);
  if (settings.engine.reproducible) use_threads(progress.contract.threads);
  settings_ = std::move(settings);
  progress_ = std::move(progress);
  generation_ = generation;
}

Stamp Replica::stamp() const {
  return has_state() ? Stamp{.samples = samples(), .generation = generation_} : Stamp{};
}

}  // namespace tarmill
