#include "common/cli/program.h"

#include <csignal>
#include <cstdio>
#include <system_error>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/open_files.h"
#include "common/base/text.h"
#include "common/recipe/quantity.h"

namespace tarmill::cli {
namespace {

int report(ExitStatus status, std::string_view message) {
  log::error("{}", message);
  return static_cast<int>(status);
}

void refuse_unknown_command(const CLI::App& app, std::string_view word) {
  std::vector<std::string_view> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (word.starts_with('-') || std::ranges::count(names, word) > 0) return;
  throw UsageError("'{}' is not a command.{} {} --help lists them.", word,
                   did_you_mean(word, names), app.get_name());
}

}  // namespace

Program::Program(const char* name, const char* summary) : app_(summary, name) {
  app_.set_version_flag("--version", fmt::format("{} {}", name, TARMILL_VERSION));
  app_.footer(fmt::format("For a command's options and an example: {} COMMAND --help", name));
  app_.require_subcommand(0, 1);
}

int Program::main(const char* name, const char* summary, Definition define, int argc,
                  char** argv) noexcept {
  // A write past the limit on file size then fails like any other write, and does not kill.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  // If SIGCHLD was inherited as ignored, the kernel would discard our children's exit statuses.
  (void)std::signal(SIGCHLD, SIG_DFL);
  raise_open_file_limit();
  try {
    Program program(name, summary);
    define(program);
    try {
      program.app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      if (argc > 1) refuse_unknown_command(program.app_, argv[1]);
      return program.app_.exit(error) == 0 ? 0 : static_cast<int>(ExitStatus::usage);
    }
    if (!program.chosen_) {
      fmt::print(stderr, "{}", program.app_.help());
      return static_cast<int>(ExitStatus::usage);
    }
    const ExitStatus status = program.chosen_();
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw_io_error("standard output", "write");
    return static_cast<int>(status);
  } catch (const Error& error) {
    return report(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return report(ExitStatus::failed, "out of memory");
  } catch (const std::system_error& error) {
    return report(ExitStatus::failed, error.what());
  } catch (const std::exception& error) {
    const std::string_view what = error.what();
    log::error("unexpected failure: {}", what.substr(0, what.find('\n')));
    if (const auto rest = what.find('\n'); rest != std::string_view::npos) {
      (void)std::fputs(error.what() + rest + 1, stderr);
    }
    return static_cast<int>(ExitStatus::failed);
  }
}

CLI::App& Program::command(const std::string& name, const std::string& summary,
                           const std::string& example, Action action) {
  CLI::App* added = app_.add_subcommand(name, summary);
  added->footer(fmt::format("Example: {} {} {}", app_.get_name(), name, example));
  added->callback([this, action = std::move(action)] { chosen_ = action; });
  return *added;
}

void Program::add_recipe_words(CLI::App& command, std::vector<std::string>& words) {
  command.add_option("RECIPE", words, "A YAML file, then any KEY=VALUE to set; each is optional");
}

void Program::add_metrics(CLI::App& command, std::optional<HostPort>& address) {
  const auto read = [&address](const std::string& text) {
    try {
      address = HostPort::parse(text);
    } catch (const UsageError&) {
      throw UsageError(
          "--metrics {}: expected ADDRESS:PORT, such as 127.0.0.1:9464, or 0.0.0.0:9464 for every "
          "interface.",
          text);
    }
  };
  command.add_option_function<std::string>("--metrics", read,
                                           "ADDRESS:PORT at which Prometheus can scrape /metrics");
}

void Program::add_time_limit(CLI::App& command, const char* help, std::optional<double>& seconds) {
  const auto read = [&seconds](const std::string& text) {
    seconds = recipe::parse_seconds(text);
    if (!seconds) throw UsageError("--time-limit {}: expected a time such as 23h50min.", text);
  };
  command.add_option_function<std::string>("--time-limit", read, help);
}

void Program::add_split(CLI::App& command, const char* help,
                        std::function<void(shards::Split)> chosen) {
  const auto read = [chosen = std::move(chosen)](const std::string& name) {
    chosen(name == "val" ? shards::Split::val : shards::Split::train);
  };
  command.add_option_function<std::string>("--split", read, help)
      ->check(CLI::IsMember({"train", "val"}));
}

}  // namespace tarmill::cli
