#include "common/cli/program.h"
#include "common/recipe/quantity.h"
#include "shardtool/commands/index.h"
#include "shardtool/commands/inspect.h"
#include "shardtool/commands/pack.h"

namespace tarmill {
namespace {

constexpr const char* kShardsHelp = "Paths, brace ranges, globs or folders";

void define_pack(Program& program) {
  struct Arguments {
    std::vector<Path> paths;
    std::string shard_size = "1GB";
    PackOptions options;
  };
  const auto given = std::make_shared<Arguments>();
  CLI::App& command = program.command(
      "pack", "Turn folders of pictures, one for each class, into shuffled shards",
      "photos shards --val-share 0.2", [given] {
        given->options.output = given->paths.back();
        given->options.sources.assign(given->paths.begin(), given->paths.end() - 1);
        given->options.limit.bytes = read_size_option("--shard-size", given->shard_size);
        pack(given->options);
        return ExitStatus::done;
      });
  PackOptions& options = given->options;
  command.add_option("SOURCE-OUT", given->paths, "The folder of classes, then the output folder")
      ->required()
      ->expected(2, -1);
  command.add_option("--name", options.name, "Starts each shard's name (default: the source's)");
  CLI::Option* by_size =
      command.add_option("--shard-size", given->shard_size, "The most bytes in a shard")
          ->capture_default_str();
  command.add_option("--shard-samples", options.limit.samples, "The most samples in a shard")
      ->check(CLI::Range(1, 1'000'000'000))
      ->excludes(by_size);
  command.add_option("--seed", options.seed, "Decides the shuffle and what is held out")
      ->capture_default_str();
  command
      .add_option("--val-share", options.val_share,
                  "The share of each class held out, if there is no train/ (default: 0.1)")
      ->check(CLI::Range(0.0, 0.99));
  Program::reserve_options(command, {"--max-side", "--orient"});
}

void define_inspection(Program& program, const char* name, const char* summary,
                       void (*inspect)(const InspectOptions&)) {
  const auto options = std::make_shared<InspectOptions>();
  CLI::App& command = program.command(name, summary, "'data/train-{000..146}.tar' --json", [=] {
    inspect(*options);
    return ExitStatus::done;
  });
  command.add_option("SHARDS", options->shards, kShardsHelp)->required();
  Program::add_split(command, "Which split of a folder that holds both (default: train)",
                     [options](Split split) { options->split = split; });
  command.add_option("--index", options->index_folder, "A folder that index --out wrote");
  command.add_flag("--json", options->json, "Print JSON, an object to a line");
}

void define_index(Program& program) {
  const auto options = std::make_shared<IndexOptions>();
  CLI::App& command = program.command("index", "Read shards once, and write indexes with checksums",
                                      "/mnt/imagenet --out indexes", [options] {
                                        write_indexes(*options);
                                        return ExitStatus::done;
                                      });
  command.add_option("SHARDS", options->shards, kShardsHelp)->required();
  command.add_option(
      "--out", options->output,
      "A folder for the indexes, to name as data.index (default: beside the shards)");
}

void define_commands(Program& program) {
  define_pack(program);
  define_inspection(program, "ls", "Print key, label and shard of each usable sample",
                    list_samples);
  define_inspection(program, "info", "Count shards, samples, classes and skips", print_info);
  define_index(program);
  program.reserve_commands({"verify", "reshard"});
}

}  // namespace
}  // namespace tarmill

int main(int argc, char** argv) {
  return tarmill::Program::main("shardtool", "Makes and inspects WebDataset shards.",
                                tarmill::define_commands, argc, argv);
}
