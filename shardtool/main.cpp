#include "common/base/encoding.h"
#include "common/base/text.h"
#include "common/cli/program.h"
#include "common/recipe/quantity.h"
#include "shardtool/commands/index.h"
#include "shardtool/commands/inspect.h"
#include "shardtool/commands/pack.h"
#include "shardtool/commands/reshard.h"
#include "shardtool/commands/verify.h"
#include "shardtool/pack/magick_codec.h"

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

void add_layout_options(CLI::App& command, sources::SourceOptions& options) {
  command.add_option_function<std::string>(
      "--classes",
      [&options](const std::string& word) {
        using enum sources::ClassMode;
        const std::map<std::string, sources::ClassMode> modes{
            {"folders", folders}, {"leaves", leaves}, {"numbers", numbers}, {"none", none}};
        options.classes = modes.contains(word) ? modes.at(word) : listed;
        options.class_list = expand_home(word);
        if (options.classes == listed && !path_exists(options.class_list)) {
          throw UsageError(
              "--classes {}: expected folders, leaves, numbers, none, or a file or packed dataset "
              "that exists.",
              word);
        }
      },
      "folders (default), leaves, numbers or none; or a file of names or a packed dataset, whose "
      "numbering is used");
  command.add_option_function<std::string>(
      "--splits",
      [&options](const std::string& text) {
        const std::vector<std::string_view> names = split(text, ",");
        if (names.size() > 2 || names[0].empty())
          throw UsageError("--splits {}: expected TRAIN,VAL or TRAIN or none.", text);
        const auto name = [&](std::size_t i) {
          const bool is_given = text != "none" && i < names.size();
          return is_given ? replaced(names[i], "/", "") : "";
        };
        options.splits = {.train = name(0), .val = name(1)};
      },
      "TRAIN,VAL: the splits' folders, lists or cells, where . is all the rest; or none");
}

void add_list_options(CLI::App& command, sources::SourceOptions& options) {
  command.add_option("--image-column", options.columns.image,
                     "A list's column of paths, by heading or number");
  command.add_option("--label-column", options.columns.label, "Its column of labels");
  command
      .add_option("--multi-label", options.label_separator,
                  "A cell holds several labels, with this between them")
      ->check([](const std::string& text) { return text.empty() ? "it is empty" : ""; });
  command.add_option("--split-column", options.columns.split, "Its column of splits");
  command.add_option_function<std::string>(
      "--captions",
      [&options](const std::string& column) {
        options.takes_captions = column != "none";
        if (column != "none") options.columns.caption = column;
      },
      "Its column of captions; or none, to pack no .txt or .json");
  command.add_option_function<std::string>(
      "--encoding",
      [&options](const std::string& name) {
        if (!is_known_encoding(name))
          throw UsageError("--encoding {}: is unknown. iconv --list gives the names.", name);
        options.encoding = name;
      },
      "Its encoding, such as shift_jis (default: UTF-8, UTF-16 or else Windows-1252)");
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
  command.add_flag("--add", options->adds, "Add only what is new to the dataset in OUT")
      ->excludes("--name");
  command.add_flag("--dry-run", options->is_dry_run, "Print the classes and counts, and stop");
  add_layout_options(command, options->listing);
  add_list_options(command, options->listing);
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
  command.add_option_function<std::string>(
      "--background",
      [options](const std::string& colour) {
        options->background = pack::parse_colour(colour);
        if (!options->background)
          throw UsageError(
              "--background {}: expected a colour such as white, #ff8000 or 255,128,0.", colour);
      },
      "A colour to lay under transparency (default: none, and transparency is ignored)");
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
  command.add_option_function<std::string>(
      "--classes", [options](const std::string& word) { options->classes = word; },
      "For labels that are names: names numbers them in sorted order, and a file of names or a "
      "packed dataset gives its numbering");
  add_output_options(command, options->output);
}

enum class Takes : std::uint8_t { shards, sources };

std::pair<CLI::App&, commands::InspectOptions&> define_inspection(
    cli::Program& program, const char* name, const char* summary, Takes takes,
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
  return {command, *options};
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
  auto [ls, ls_options] =
      define_inspection(program, "ls", "Print key, label and shard of each sample", Takes::sources,
                        commands::list_samples);
  ls.add_flag("--paths", ls_options.shows_paths,
              "Also print the file that each sample was packed from");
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
