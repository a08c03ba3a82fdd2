#include "loader/commands/bench.h"

#include <sys/resource.h>

#include <cmath>
#include <numeric>
#include <thread>

#include "common/base/clock.h"
#include "common/base/hash.h"
#include "common/base/json.h"
#include "common/base/progress_bar.h"
#include "common/base/text.h"
#include "common/batch/data_config.h"
#include "common/batch/stream_config.h"
#include "common/client/client.h"
#include "common/client/local_loader.h"
#include "common/recipe/recipe.h"
#include "common/shards/progressive_advice.h"
#include "loader/commands/costs.h"

namespace tarmill::loader::commands {
namespace {

struct BenchResult {
  ExitStatus status = ExitStatus::done;  // On failure, the loader has printed why.
  std::int64_t samples = 0;
  double seconds = 0;
  std::uint64_t checksum = 0;
  Costs costs;
  std::optional<Ceiling> client_ceiling;
};

// The CPU time of this process and of the children that it has waited for.
double cpu_seconds() {
  double total = 0;
  for (const auto who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    getrusage(who, &usage);
    for (const timeval time : {usage.ru_utime, usage.ru_stime}) {
      total += static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * 1e-6;
    }
  }
  return total;
}

BenchResult receive(const std::vector<std::string>& loaders, const recipe::Setting& recipe,
                    const BenchOptions& options, const std::stop_token& stop) {
  const client::ClientOptions client_options{
      .credits = client::credits_for(options.loaders.empty() ? options.pipeline.threads : 1),
      .keys =
          options.keys ? std::optional(protocol::read_client_keys(*options.keys)) : std::nullopt,
      .shares_memory = options.shares_memory};
  const auto source = client::connect_to_loaders(loaders, client_options);
  const shards::DatasetInfo dataset =
      source->describe(shards::Split::train, batch::read_stream(recipe).outputs, stop)
          .value_or(shards::DatasetInfo{});
  const batch::StreamConfig stream = batch::resolve_stream(recipe, dataset, 1);
  const int step_size = stream.step_size(1);

  ProgressBar bar("receiving", static_cast<std::uint64_t>(options.samples));
  const Totals before = ask_for_totals(loaders, client_options);
  const ThreadTimes own_before = thread_times();
  const Stopwatch clock;
  source->set_plan(stream.job(shards::Split::train, dataset), {.micro = stream.micro,
                                                               .per_step = step_size / stream.micro,
                                                               .stride = step_size,
                                                               .end = options.samples});
  BenchResult result;
  while (result.samples < options.samples) {
    const batch::Batch batch = source->next(stop);
    for (const auto& [name, field] : batch.fields) {
      if (name == batch::Batch::kImages || name.starts_with(batch::output_field("")))
        result.checksum = hash_bytes(field.bytes, result.checksum);
    }
    result.samples += batch.count();
    bar.advance(static_cast<std::uint64_t>(batch.count()));
  }
  result.seconds = clock.seconds();
  result.client_ceiling = ceiling_between(own_before, thread_times(), result.samples);
  result.costs = costs_between(before, ask_for_totals(loaders, client_options));
  return result;
}

BenchResult receive_from_own_loader(recipe::Value& recipe, const BenchOptions& options) {
  const recipe::Setting root(recipe);
  (void)batch::read_data(root, shards::Split::train);
  recipe.put("data.val", {.kind = recipe::Value::Kind::list});
  client::LocalLoader loader(recipe, {"--threads", std::to_string(options.pipeline.threads),
                                      "--memory", std::to_string(options.pipeline.memory)});
  if (const auto failure = loader.wait_until_ready({})) return {.status = *failure};
  std::stop_source loader_died;
  const std::jthread watch([&](const std::stop_token& done) {
    while (sleep_for(0.2, done)) {
      if (loader.poll_exit()) loader_died.request_stop();
    }
  });
  try {
    return receive({loader.endpoint()}, root, options, loader_died.get_token());
  } catch (const Cancelled&) {
    throw IoError("the loader died. If the machine is short of memory, lower --memory.");
  }
}

Json as_json(const std::optional<Ceiling>& ceiling) {
  return ceiling ? Json{{"samples_per_second", ceiling->samples_per_second},
                        {"thread", ceiling->thread}}
                 : Json();
}

void print_ceiling(std::string_view whose, const std::optional<Ceiling>& ceiling) {
  if (!ceiling) return;
  fmt::print(
      "With any number of cores, {} could pass {:.0f} a second: its thread '{}' takes {:.1f} µs "
      "for each.\n",
      whose, ceiling->samples_per_second, printable(ceiling->thread),
      1e6 / ceiling->samples_per_second);
}

void print_results(const BenchResult& result, const BenchOptions& options) {
  const auto samples = static_cast<double>(result.samples);
  const auto& spent = result.costs.stage_times.nanoseconds;
  const auto microseconds_per_sample = [&](std::int64_t nanoseconds) {
    return static_cast<double>(std::max<std::int64_t>(nanoseconds, 0)) / samples / 1e3;
  };
  const double total_microseconds =
      microseconds_per_sample(std::reduce(spent.begin(), spent.end()));
  const double cores = options.rate * total_microseconds / 1e6;
  Json parts;
  for (std::size_t part = 0; part < spent.size(); ++part)
    parts[batch::StageTimes::kNames[part]] = microseconds_per_sample(spent[part]);
  if (options.json) {
    fmt::print("{}\n", to_text({{"samples", result.samples},
                                {"seconds", result.seconds},
                                {"samples_per_second", samples / result.seconds},
                                {"cpu_seconds", cpu_seconds()},
                                {"microseconds_per_sample", parts},
                                {"rate", options.rate},
                                {"cores_for_rate", cores},
                                {"loader_ceiling", as_json(result.costs.ceiling)},
                                {"client_ceiling", as_json(result.client_ceiling)},
                                {"checksum", format_hash(result.checksum)}}));
    return;
  }
  fmt::print("{} samples in {:.2f} s: {:.0f} a second\nThe loader's processor time for each:\n",
             result.samples, result.seconds, samples / result.seconds);
  for (const auto& [name, microseconds] : parts.items()) {
    fmt::print("  {:8}{:9.1f} µs {:4.0f}%\n", name, microseconds.get<double>(),
               100 * microseconds.get<double>() / total_microseconds);
  }
  fmt::print("{:.0f} samples a second would take {:.1f} cores like these.\n", options.rate, cores);
  print_ceiling("a loader", result.costs.ceiling);
  print_ceiling("this client", result.client_ceiling);
}

}  // namespace

ExitStatus bench(recipe::Value recipe, const BenchOptions& options) {
  const recipe::Setting root = recipe::open_recipe(recipe);
  (void)outputs::needs_of(batch::read_stream(root).outputs);
  const BenchResult result = options.loaders.empty() ? receive_from_own_loader(recipe, options)
                                                     : receive(options.loaders, root, options, {});
  if (result.status != ExitStatus::done) return result.status;

  print_results(result, options);
  shards::advise_on_progressive(result.costs.progressive_images, result.costs.decoded_images);
  return ExitStatus::done;
}

}  // namespace tarmill::loader::commands
