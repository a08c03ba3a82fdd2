#include "loader/commands/serve.h"

#include "common/base/log.h"
#include "common/base/stop_signals.h"
#include "common/base/text.h"
#include "common/batch/stream_config.h"
#include "common/monitoring/loader_metrics.h"
#include "common/monitoring/metrics_server.h"
#include "common/protocol/sockets.h"
#include "common/recipe/recipe.h"
#include "common/selection/description.h"
#include "loader/server/server.h"

namespace tarmill::loader::commands {

void serve(recipe::Value recipe, const ServeOptions& options) {
  const std::string endpoint = protocol::bindable(protocol::endpoint_from(options.endpoint));
  if (!protocol::is_local(endpoint) && !options.keys && !options.insecure) {
    throw UsageError(
        "--bind {}: whoever can reach this address could read the dataset. Add "
        "--keys DIR, made by tarmill-loader keygen, or --insecure on a network you trust.",
        options.endpoint);
  }
  const auto keys =
      options.keys ? std::optional(protocol::read_server_keys(*options.keys)) : std::nullopt;
  const recipe::Setting root = recipe::open_recipe(recipe);
  // Clients send their own stream config, but a mistake in this recipe's is still reported.
  (void)outputs::needs_of(batch::read_stream(root).outputs);
  batch::DataConfig data = batch::read_data(root, std::nullopt);
  data.access.storage.stop = stop_signals::token();
  server::ServedDatasets served(std::move(data), options.pipeline.index_memory());
  for (const shards::Split split : shards::kSplits) {
    if (const auto* const dataset = served.dataset(split); dataset != nullptr && !options.quiet) {
      log::info("{}: {} samples, fingerprint {}", name_of(split), format_count(dataset->size()),
                format_hash(dataset->info().fingerprint));
      if (split == shards::Split::train) selection::announce_passes(dataset->info());
    }
  }

  server::Server server(endpoint, std::move(served), options.pipeline, keys);
  std::optional<monitoring::MetricsServer> metrics;
  if (options.metrics)
    metrics.emplace(*options.metrics, [&] { return monitoring::loader_metrics(server.pong()); });
  if (!stop_signals::ignored()) stop_signals::watch();
  if (!options.quiet) log::info("serving at {}", server.endpoint());
  server.run(stop_signals::token());
}

}  // namespace tarmill::loader::commands
