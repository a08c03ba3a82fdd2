#include "common/cli/program.h"
#include "trainer/commands/coordinator.h"
#include "trainer/commands/list_models.h"
#include "trainer/commands/reinforce.h"
#include "trainer/commands/report.h"
#include "trainer/commands/sweep.h"
#include "trainer/commands/train.h"
#include "trainer/commands/weights_commands.h"
#include "trainer/launch/rank_process.h"

namespace tarmill::trainer {
namespace {

constexpr int kMaxCount = 1024;

void add_compute_options(CLI::App& command, launch::LaunchOptions& launch) {
  const CLI::Range counts(1, kMaxCount);
  command
      .add_option("--ranks", launch.placement.ranks,
                  "Ranks on this machine (default: one for each GPU)")
      ->check(counts);
  command
      .add_option("--threads", launch.threads, "Compute threads of each rank (default: its share)")
      ->check(counts);
  command.add_option("--device", launch.device, "auto, cpu, cuda or cuda:N")->capture_default_str();
}

void add_machine_options(CLI::App& command, launch::LaunchOptions& launch) {
  const CLI::Range counts(1, kMaxCount);
  add_compute_options(command, launch);
  command.add_option("--comms", launch.comms, "Default: nccl on cuda, else gloo")
      ->check(CLI::IsMember({"gloo", "nccl"}));
  command
      .add_option("--loaders", launch.loaders,
                  "ENDPOINT,… or dns:NAME:PORT, in place of a local loader")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--keys", launch.keys, "The folder of keys for those loaders");
  command
      .add_option("--loader-threads", launch.loader_threads,
                  "The local loader's threads (default: all free processors)")
      ->check(counts);
  command.add_option("--loader-memory", launch.loader_memory,
                     "The local loader's memory (default: 2GiB)");
}

void add_group_options(CLI::App& command, launch::LaunchOptions& launch) {
  launch::PlacementFlags& placement = launch.placement;
  command.add_option("--join", placement.join, "HOST:PORT of a tarmill coordinator");
  command.add_option("--listen", placement.listen,
                     "The address or interface that other ranks reach");
  command
      .add_option("--min-ranks", placement.min_ranks,
                  "The group waits until it has this many ranks")
      ->capture_default_str()
      ->check(CLI::Range(1, 65536));
  cli::Program::add_time_limit(
      command, "After this long, all ranks checkpoint and stop with status 75", launch.time_limit);
}

void add_classic_options(CLI::App& command, commands::TrainCommand& train) {
  config::ClassicFlags& classic = train.classic;
  launch::LaunchOptions& launch = train.launch;
  const auto add = [&](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)
        ->group("The classic script's flags, any of which selects its defaults")
        ->each([&classic](const std::string&) { classic.selected = true; });
  };
  const CLI::Range positive(1, 1 << 24);
  add("--mname", classic.mname, "model.name");
  add("--bucket", classic.bucket, "The prefix of --shards and --testshards (default: ./data/)");
  add("--shards", classic.shards, "data.train");
  add("--testshards", classic.testshards, "data.val");
  add("--batch-size", classic.batch_size, "batch.micro")->check(positive);
  add("--test-batch-size", classic.test_batch_size, "eval.samples is this times --neval")
      ->check(positive);
  add("--neval", classic.neval, "eval.samples is this times --test-batch-size")->check(positive);
  add("--schedule", classic.schedule, "lrs(n, (0, 1.0), (5e6, 0.1)), or a constant");
  add("--cache-dir", classic.cache_dir, "data.cache");
  add("--nworkers", classic.nworkers, "The loader gets at least this many threads")
      ->check(CLI::Range(0, 1024));
  add("--ntest-workers", classic.ntest_workers, "The loader gets at least this many threads")
      ->check(CLI::Range(0, 1024));
  add("--rank", launch.placement.rank,
      "This rank's number, with MASTER_ADDR and MASTER_PORT; -1 trains alone");
  add("--size", launch.placement.size, "The number of ranks");
}

void define_train(cli::Program& program) {
  auto [command, train] = program.command<commands::TrainCommand>(
      "train", "Train a model, or resume the run that the folder holds",
      "recipes/cifar10.yaml data.train=shards length=2ep --ranks 2");
  cli::Program::add_recipe_words(command, train.recipe);
  add_machine_options(command, train.launch);
  add_group_options(command, train.launch);
  command.add_option("--from", train.from, "Start a new run folder from this checkpoint");
  command.add_option("--allow-change", train.allowed_changes, "A key that may differ on resume")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--which", train.which,
                     "Which weights of the run in model.weights: last, best or ema");
  cli::Program::add_output(command, "--save-prefix", train.save_prefix,
                           "After each evaluation, write PREFIX-….pth");
  command.add_flag("--show", train.show, "Keep a page of curves up to date in the run folder");
  cli::Program::add_metrics(command, train.launch.metrics);
  add_classic_options(command, train);
}

void add_weights(CLI::App& command, commands::WeightsArguments& weights) {
  command
      .add_option("WEIGHTS", weights.path,
                  "A run folder or its mirror, a checkpoint, a file of weights or hf://OWNER/NAME")
      ->required();
  command.add_option("--which", weights.which, "Which weights of a run: last, best or ema")
      ->capture_default_str();
}

void define_eval(cli::Program& program) {
  auto [command, eval] = program.command<commands::EvalCommand>(
      "eval", "Score weights on the validation set", "runs/resnet20 --json");
  add_weights(command, eval.weights);
  cli::Program::add_recipe_words(command, eval.weights.recipe);
  add_machine_options(command, eval.launch);
  command.add_flag("--per-class", eval.per_class,
                   "Also score each class, and name the commonest confusions");
  cli::Program::add_output(command, "--mistakes", eval.mistakes,
                           "FILE.csv, for the images that were classified wrongly");
  command.add_flag("--json", eval.json, "Print a JSON object");
}

void define_predict(cli::Program& program) {
  auto [command, predict] = program.command<commands::PredictCommand>(
      "predict", "Name the classes of new images", "runs/pets photos/ --top 3");
  add_weights(command, predict.weights);
  command
      .add_option("IMAGE", predict.words, "Images and folders, or shards, and any KEY=VALUE to set")
      ->required();
  command.add_option("--top", predict.top, "How many classes to name for each image")
      ->capture_default_str()
      ->check(CLI::Range(1, 1 << 24));
  cli::Program::add_output(command, "--features", predict.features,
                           "FILE.safetensors, for what enters the head for each image");
  add_compute_options(command, predict.launch);
  command.add_option("--orient", predict.orient, "Whether to turn photos upright")
      ->capture_default_str()
      ->check(CLI::IsMember({"exif", "ignore"}));
  command.add_flag("--json", predict.json, "Print a JSON object for each");
}

void define_export(cli::Program& program) {
  auto [command, exporting] = program.command<commands::ExportCommand>(
      "export", "Write weights for PyTorch", "runs/resnet18 resnet18.pth --which best");
  add_weights(command, exporting.weights);
  cli::Program::add_output(command, "OUT", exporting.output, "NAME.pth or NAME.safetensors")
      ->required();
  cli::Program::add_recipe_words(command, exporting.weights.recipe);
}

void define_quantize(cli::Program& program) {
  auto [command, quantize] = program.command<commands::QuantizeCommand>(
      "quantize", "Score weights as they are, and quantized after training",
      "runs/resnet20 --quantizers lin,po2+ --bits 2,4");
  add_weights(command, quantize.weights);
  cli::Program::add_recipe_words(command, quantize.weights.recipe);
  command.add_option("--quantizers", quantize.quantizers)
      ->capture_default_str()
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"lin", "lin+", "po2", "po2+"}));
  command.add_option("--bits", quantize.bits)
      ->capture_default_str()
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(2, 4));
  add_machine_options(command, quantize.launch);
  command.add_flag("--json", quantize.json, "Print a JSON list");
}

void define_reinforce(cli::Program& program) {
  auto [command, reinforce] = program.command<commands::ReinforceCommand>(
      "reinforce", "Store augmented views, with what a teacher says of them",
      "recipes/imagenet-dr.yaml data.train=shards objective.teachers=runs/teacher --out sets/ra");
  cli::Program::add_recipe_words(command, reinforce.recipe);
  cli::Program::add_output(command, "--out", reinforce.output,
                           "The set's folder; one that was begun is continued")
      ->required();
  add_machine_options(command, reinforce.launch);
}

void define_commands(cli::Program& program) {
  define_train(program);
  define_eval(program);
  define_predict(program);
  define_export(program);
  define_quantize(program);
  define_reinforce(program);
  auto [listing, models] = program.command<commands::ModelsCommand>(
      "models", "List the native models, with their parameters at 1000 classes", "--json");
  listing.add_flag("--json", models.json, "Print a JSON object for each");
  auto [command, coordinator] = program.command<commands::CoordinatorCommand>(
      "coordinator", "Serve the rendezvous of ranks, for --join", "--bind node1:29500");
  command.add_option("--bind", coordinator.bind, "HOST:PORT, on a network that you trust")
      ->required();
  program
      .command("rank", "What train and eval start", "",
               []() -> ExitStatus { launch::run_rank_process(); })
      .group("");
  commands::define_report_commands(program);
  commands::define_sweep_commands(program);
}

}  // namespace
}  // namespace tarmill::trainer

int main(int argc, char** argv) {
  return tarmill::cli::Program::main("tarmill", "Trains image models from tar shards.",
                                     tarmill::trainer::define_commands, argc, argv);
}
