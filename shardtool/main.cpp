#include "common/cli/program.h"
#include "common/recipe/quantity.h"
#include "shardtool/commands/index.h"
#include "shardtool/commands/inspect.h"
#include "shardtool/commands/pack.h"
#include "shardtool/commands/reshard.h"
#include "shardtool/commands/verify.h"

namespace tarmill::shardtool {
namespace {

constexpr const char* kShardsHelp = "Paths, URLs, pipe: commands, brace ranges, globs or folders";
constexpr const char* kSourcesHelp =
    "Paths, URLs, pipe: commands, brace ranges, globs or folders; or a source, such as '{shards: "
    "pool, keep: keys.txt}'";
constexpr const char* kIndexHelp = "A folder or URL of what index --out wrote";

void add_seek_table_switch(CLI::App& command, bool& seek_tables) {
  command.add_flag_callback(
      "--no-seek-tables", [&seek_tables] { seek_tables = false; },
      "Quicker now, and slower for every epoch");
}

void add_output_options(CLI::App& command, pack::OutputOptions& output) {
  output.limit.bytes = 1'000'000'000;
  command.add_option("--name", output.name,
                     "The prefix of the shards' names (default: the source's)");
  CLI::Option* by_size = command.add_option_function<std::string>(
      "--shard-size",
      [&output](const std::string& size) {
        output.limit.bytes = recipe::read_size_option("--shard-size", size);
      },
      "The most bytes in a shard (default: 1GB)");
  command.add_option("--shard-samples", output.limit.samples, "The most samples in a shard")
      ->check(CLI::Range(1, 1'000'000'000))
      ->excludes(by_size);
  command.add_option("--seed", output.seed, "Decides every random choice")->capture_default_str();
  command.add_flag("--baseline", output.baseline,
                   "Rewrite progressive JPEGs so that they decode sooner, to the same pixels");
  add_seek_table_switch(command, output.seek_tables);
}

void add_field_options(CLI::App& command, shards::Fields& fields) {
  const auto add = [&](const char* option, const char* help, auto assign) {
    const auto read = [option, assign](const std::string& text) {
      try {
        assign(text);
      } catch (const UsageError& error) {
        throw UsageError("{} {}: {}.", option, text, error.what());
      }
    };
    command.add_option_function<std::string>(option, read, help);
  };
  add("--image-field", "The field that is the image, as data.fields.image",
      [&fields](const std::string& text) {
        fields.image = shards::Fields::parse(text, "auto").image;
      });
  add("--label-field", "FIELD or FIELD:KEY, as data.fields.label",
      [&fields](const std::string& text) {
        fields.label = shards::Fields::parse("auto", text).label;
      });
}

void define_pack(cli::Program& program) {
  const auto options = std::make_shared<commands::PackOptions>();
  CLI::App& command = program.command(
      "pack", "Turn ImageNet, other datasets, folders of images or a list into shuffled shards",
      "ILSVRC2012_img_{train,val}.tar ILSVRC2012_devkit_t12.tar.gz shards", [options] {
        options->output.folder = storage::output_path("OUT", options->sources.back());
        options->sources.pop_back();
        commands::pack(*options);
        return ExitStatus::done;
      });
  command
      .add_option("SOURCE-OUT", options->sources,
                  "Folders, archives or lists, then the output folder")
      ->required()
      ->expected(2, -1);
  add_output_options(command, options->output);
  command
      .add_option_function<std::string>(
          "--classes",
          [options](const std::string& mode) {
            options->listing.classes =
                mode == "none" ? sources::ClassMode::none : sources::ClassMode::folders;
          },
          "Whether folders are classes, or no labels are packed (default: folders, if they can be)")
      ->check(CLI::IsMember({"folders", "none"}));
  command.add_option_function<std::string>(
      "--captions",
      [options](const std::string& column) {
        options->listing.takes_captions = column != "none";
        if (column != "none") options->listing.caption_column = column;
      },
      "A list's column of captions, by heading or number; or none, to pack no .txt or .json");
  command
      .add_option("--val-share", options->val_share,
                  "The share of each class, or of all images, held out if the source has no splits "
                  "(default: 0.1)")
      ->check(CLI::Range(0.0, 0.99));
  command
      .add_option("--max-side", options->max_side,
                  "Shrink images to at most this many pixels a side")
      ->check(CLI::Range(1, 65'500));
  command
      .add_option_function<std::string>(
          "--orient",
          [options](const std::string& mode) { options->turns_upright = mode == "exif"; },
          "Whether to turn photos upright (default: exif, but ignore for published datasets)")
      ->check(CLI::IsMember({"exif", "ignore"}));
}

void define_reshard(cli::Program& program) {
  const auto options = std::make_shared<commands::ReshardOptions>();
  CLI::App& command = program.command(
      "reshard", "Shuffle samples into new shards, keeping all their fields",
      "'old/part-{00..99}.tar.gz' shards --shard-samples 5000", [options] {
        options->output.folder = storage::output_path("OUT", options->shards.back());
        options->shards.pop_back();
        commands::reshard(*options);
        return ExitStatus::done;
      });
  command
      .add_option("SHARDS-OUT", options->shards, "The shards or sources, then the output folder")
      ->required()
      ->expected(2, -1);
  command.add_option("--index", options->indexes, kIndexHelp);
  add_output_options(command, options->output);
}

enum class Takes : std::uint8_t { shards, sources };

void define_inspection(cli::Program& program, const char* name, const char* summary, Takes takes,
                       ExitStatus (*inspect)(const commands::InspectOptions&)) {
  const auto options = std::make_shared<commands::InspectOptions>();
  CLI::App& command = program.command(name, summary, "'data/train-{000..146}.tar' --json",
                                      [=] { return inspect(*options); });
  const bool takes_sources = takes == Takes::sources;
  command.add_option("SHARDS", options->shards, takes_sources ? kSourcesHelp : kShardsHelp)
      ->required();
  cli::Program::add_split(command,
                          takes_sources ? "Which split of a folder that holds both (default: train)"
                                        : "Only this split of a folder",
                          [options](shards::Split split) { options->split = split; });
  command.add_option("--index", options->indexes, kIndexHelp);
  if (takes_sources) {
    command.add_flag_callback(
        "--join-classes", [options] { options->classes.emplace(); },
        "Join the sources' classes by name, as data.classes=join");
  }
  add_field_options(command, options->fields);
  command.add_flag("--json", options->json, "Print JSON, an object to a line");
}

void define_index(cli::Program& program) {
  const auto options = std::make_shared<commands::IndexOptions>();
  CLI::App& command = program.command("index", "Read shards once, for checksums and seek tables",
                                      "/mnt/imagenet --out indexes", [options] {
                                        commands::write_indexes(*options);
                                        return ExitStatus::done;
                                      });
  command.add_option("SHARDS", options->shards, kShardsHelp)->required();
  cli::Program::add_output(
      command, "--out", options->output,
      "A folder for the indexes, to name as data.index (default: beside the shards)");
  add_field_options(command, options->fields);
  add_seek_table_switch(command, options->seek_tables);
  command
      .add_option_function<std::vector<std::string>>(
          "--values",
          [options](const std::vector<std::string>& names) {
            std::ranges::transform(names, std::back_inserter(options->values),
                                   commands::stored_value_name);
          },
          "Values to store for selections, such as json:similarity,json:uid")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void define_commands(cli::Program& program) {
  define_pack(program);
  define_inspection(program, "ls", "Print key, label and shard of each sample", Takes::sources,
                    commands::list_samples);
  define_inspection(program, "info", "Count shards, samples, fields, classes and skips",
                    Takes::sources, commands::print_info);
  define_inspection(program, "verify", "Decode every member, and name each fault", Takes::shards,
                    commands::verify);
  define_index(program);
  define_reshard(program);
}

}  // namespace
}  // namespace tarmill::shardtool

int main(int argc, char** argv) {
  return tarmill::cli::Program::main("shardtool", "Makes and inspects WebDataset shards.",
                                     tarmill::shardtool::define_commands, argc, argv);
}
