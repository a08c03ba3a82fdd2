#include "trainer/launch/launch.h"

#include <csignal>

#include "common/base/awake_clock.h"
#include "common/base/log.h"
#include "common/base/stop_signals.h"
#include "common/base/system.h"
#include "common/base/text.h"
#include "common/recipe/yaml.h"
#include "trainer/config/train_config.h"
#include "trainer/launch/supervisor.h"
#include "trainer/launch/train_metrics.h"

namespace tarmill::trainer::launch {
namespace {

std::vector<Assignment> assign_ranks(Assignment task, const LaunchOptions& options,
                                     const Placement& placement) {
  const tensor::Device first = first_device(options.device);
  const bool nccl = options.comms.empty() ? first.is_cuda() : options.comms == "nccl";
  if (nccl && !first.is_cuda())
    throw UsageError("--comms nccl needs --device cuda. Use gloo on the CPU.");
  const int gpus = first.is_cuda() ? tensor::count_gpus() : 1;
  if (nccl && (first.index >= gpus || placement.ranks > gpus - first.index)) {
    throw UsageError(
        "NCCL needs a GPU for each of the {} ranks, and {} visible from {} on. Lower "
        "--ranks, or share GPUs with --comms gloo.",
        placement.ranks, std::max(gpus - first.index, 0), options.device);
  }

  task.loaders = options.loaders;
  task.keys = options.keys;
  task.threads = options.threads;
  // Beside a GPU, more threads would only spin on the loader's processors.
  task.default_threads =
      first.is_cuda()
          ? 1
          : std::max(1, usable_cpus() / std::max(placement.ranks, placement.local_world_size));
  task.group.store_returns = placement.store_returns;
  task.group.listen = options.placement.listen;
  task.group.declared = placement.declared;
  task.group.fewest = options.placement.min_ranks;
  task.group.comms = nccl ? distributed::Comms::nccl : distributed::Comms::gloo;
  task.group.device = first;
  std::vector<Assignment> assignments;
  for (int i = 0; i < placement.ranks; ++i) {
    task.group.order = placement.first_order + i;
    // A launcher may show each process only its own GPU.
    task.group.device.index = (first.index + placement.local_rank + i) % gpus;
    task.group.logs_waits = i == 0;
    assignments.push_back(task);
  }
  return assignments;
}

std::vector<std::string> loader_arguments(const LaunchOptions& options,
                                          const Placement& placement) {
  // A GPU's rank needs a processor to itself, or the GPU waits for its next kernel.
  const int reserved = first_device(options.device).is_cuda() ? placement.ranks : 0;
  const int share = std::max(1, usable_cpus() / placement.local_world_size - reserved);
  std::vector<std::string> arguments{
      "--threads", std::to_string(options.loader_threads > 0 ? options.loader_threads : share)};
  if (!options.loader_memory.empty())
    arguments.insert(arguments.end(), {"--memory", options.loader_memory});
  return arguments;
}

Path run_folder(recipe::Value recipe) { return config::read_config(recipe).run; }

}  // namespace

tensor::Device first_device(const std::string& name) {
  if (name == "cpu" || (name == "auto" && tensor::count_gpus() == 0)) return {};
  if (name == "auto") return {.kind = tensor::Device::Kind::cuda};
  const std::int64_t index =
      name == "cuda" ? 0 : parse_integer(name.substr(name.find(':') + 1)).value_or(-1);
  if (split(name, ":").front() != "cuda" || index < 0 || index > 127) {
    throw UsageError("--device {}: expected auto, cpu, cuda or cuda:N.", name);
  }
  if (tensor::count_gpus() == 0) {
    throw UsageError(
        "--device {}: no GPU is to be had. That needs a driver, and a CUDA build of "
        "LibTorch; or give --device cpu.",
        name);
  }
  return {.kind = tensor::Device::Kind::cuda, .index = static_cast<int>(index)};
}

int LaunchOptions::default_ranks() const {
  return device == "auto" ? std::max(tensor::count_gpus(), 1) : 1;
}

Placement LaunchOptions::standalone() const {
  const int ranks = placement.ranks.value_or(default_ranks());
  return {.ranks = ranks, .declared = ranks};
}

Outcome launch(const recipe::Value& recipe, Assignment task, const LaunchOptions& options,
               const Placement& placement) {
  const AwakeStopwatch clock;
  if (!options.keys.empty() && options.loaders.empty()) {
    throw UsageError("--keys is for the loaders that --loaders names. Give both, or neither.");
  }
  task.recipe = recipe::to_yaml(recipe);
  recipe::Value served = recipe;
  if (!task.outputs.empty()) served.put("data.outputs", recipe::parse_yaml(task.outputs));
  auto assignments = assign_ranks(std::move(task), options, placement);
  (void)std::signal(SIGPIPE, SIG_IGN);
  stop_signals::watch();

  HostPort address = placement.store.value_or(HostPort{.host = "127.0.0.1"});
  std::shared_ptr<void> store;
  if (placement.hosts_store) {
    const bool elsewhere = placement.store && !options.placement.listen.empty();
    distributed::Listener listener(
        {.host = elsewhere ? distributed::address_of(options.placement.listen) : address.host,
         .port = address.port});
    address = listener.address();
    store = distributed::serve_store(std::move(listener));
  }
  std::optional<client::LocalLoader> loader;
  if (options.loaders.empty()) {
    try {
      loader.emplace(served, loader_arguments(options, placement));
      if (const auto failure = loader->wait_until_ready(stop_signals::token()))
        return {.status = *failure};
    } catch (const Cancelled&) {
      return {.status = stop_signals::status_for(stop_signals::first())};
    }
  }
  for (Assignment& assignment : assignments) {
    assignment.group.store = address;
    if (loader) assignment.loaders = {loader->endpoint()};
  }

  client::LocalLoader* const own_loader = loader ? &*loader : nullptr;
  Supervisor supervisor(std::move(assignments), own_loader);
  const auto metrics = options.metrics
                           ? serve_train_metrics(*options.metrics, placement, run_folder(recipe),
                                                 supervisor, own_loader)
                           : nullptr;
  Outcome outcome = supervisor.run(
      options.time_limit ? std::optional(*options.time_limit - clock.seconds()) : std::nullopt);
  log::show_live("");
  if (!outcome.message.empty()) log::error("{}", outcome.message);
  return outcome;
}

}  // namespace tarmill::trainer::launch
