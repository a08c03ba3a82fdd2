#include "python/native/client.h"

#include "common/base/log.h"
#include "common/batch/data_config.h"
#include "common/batch/stream_config.h"
#include "common/client/client.h"
#include "common/recipe/quantity.h"
#include "common/recipe/recipe.h"
#include "common/recipe/yaml.h"
#include "common/selection/description.h"
#include "common/storage/location.h"
#include "loader/outputs/registry.h"

namespace tarmill::python {

auto Client::unless_lost(const std::stop_token& stop, const auto& wait) const {
  std::stop_source either;
  const auto give_up = [&either] { either.request_stop(); };
  const std::stop_callback when_stopped(stop, give_up);
  const std::stop_callback when_lost(own_loader_ ? own_loader_->lost() : std::stop_token(),
                                     give_up);
  try {
    return wait(either.get_token());
  } catch (const Cancelled&) {
    if (stop.stop_requested()) throw;
    throw IoError("the loader keeps dying. If the machine is short of memory, lower `memory`.");
  }
}

Client::Client(ClientConfig config, const std::stop_token& stop) : config_(std::move(config)) {
  for (const auto& [key, yaml] : config_.recipe)
    recipe_.put(key, recipe::parse_yaml(yaml, "Loader"));
  const recipe::Value outputs = batch::read_stream(recipe::open_recipe(recipe_)).outputs;
  for (const auto& output :
       loader::outputs::make_outputs({.split = config_.split, .outputs = outputs}))
    outputs_.push_back(output->description());

  const auto loaders =
      config_.loaders.empty() ? std::vector{start_own_loader(stop)} : config_.loaders;
  client::ClientOptions options;
  if (own_loader_) options.credits = client::credits_for(config_.threads);
  if (config_.keys) options.keys = protocol::read_client_keys(*config_.keys);
  source_ = client::connect_to_loaders(loaders, options);

  const auto described = unless_lost(stop, [&](const std::stop_token& either) {
    return source_->describe(config_.split, outputs, either);
  });
  if (!described) {
    throw UsageError("the loaders have no {0} split. Start them with data.{0}=SHARDS.",
                     name_of(config_.split));
  }
  dataset_ = *described;
  batch::require_served(recipe_, config_.split, dataset_);
  if (config_.split == shards::Split::train) selection::announce_passes(dataset_);
}

std::string Client::start_own_loader(const std::stop_token& stop) {
  batch::DataConfig data = batch::read_data(recipe::Setting(recipe_), config_.split);
  (void)recipe::read_size_option("memory", config_.memory);
  own_loader_ = std::make_unique<OwnLoader>(
      recipe_,
      std::vector<std::string>{"--threads", std::to_string(config_.threads), "--memory",
                               config_.memory},
      config_.programs);
  try {
    return own_loader_->endpoint(stop);
  } catch (const Error&) {
    // Opening local shards here fails quickly in the same way, with an exception that
    // names the cause.
    const auto is_local = [](const selection::Source& source) {
      return std::ranges::all_of(source.shards, storage::is_local);
    };
    if (std::ranges::all_of(data.sources[config_.split], is_local))
      (void)data.find(config_.split)->open(loader::outputs::needs_of(data.outputs), data.opening);
    throw;
  }
}

std::string Client::job(int ranks) const {
  recipe::Value recipe = recipe_;
  batch::Job job =
      batch::resolve_stream(recipe::Setting(recipe), dataset_, ranks).job(config_.split, dataset_);
  job.replaces_bad = !config_.padding && config_.split == shards::Split::train;
  return batch::encode_job(job);
}

batch::Batch Client::fetch(Request request, const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  // `expected_` stays empty until this call succeeds, so that a call after a failure starts afresh.
  if (std::exchange(expected_, {}) != request) {
    source_->set_plan(batch::decode_job(request.job), {.first = request.first,
                                                       .micro = request.count,
                                                       .stride = request.stride,
                                                       .end = request.end});
  }
  batch::Batch batch =
      unless_lost(stop, [&](const std::stop_token& either) { return source_->next(either); });
  if (own_loader_) own_loader_->note_delivery();
  expected_ = std::move(request);
  expected_.first += expected_.stride;

  constexpr std::size_t kMaxReportedBad = 10'000;
  const char* const unpadded_fate =
      config_.split == shards::Split::train ? "gives way to another" : "is left out";
  for (const batch::BadSample& bad : batch.bad) {
    if (reported_bad_.size() == kMaxReportedBad || !reported_bad_.insert(bad.sample).second)
      continue;
    log::warning("{}{}", config_.padding ? bad.description() : bad.description(unpadded_fate),
                 reported_bad_.size() == kMaxReportedBad ? ". No more bad samples are named." : "");
  }
  return batch;
}

}  // namespace tarmill::python
