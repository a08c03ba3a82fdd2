#include "trainer/commands/status.h"

#include <fmt/ranges.h>

#include <ctime>

#include "common/base/text.h"
#include "trainer/metrics/condition.h"
#include "trainer/metrics/console.h"
#include "trainer/mirror/reader.h"

namespace tarmill::trainer::commands {
namespace {

struct Figure {
  std::string_view field;
  std::string_view format;
  double factor = 1;
};

std::string figures_of(const metrics::Event& event, std::initializer_list<Figure> figures) {
  std::vector<std::string> parts;
  for (const Figure& figure : figures) {
    if (const auto value = event.number(figure.field)) {
      parts.push_back(fmt::format(fmt::runtime(figure.format), *value * figure.factor));
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string describe_evaluation(const metrics::Event& eval) {
  return fmt::format("{}, at {} samples",
                     figures_of(eval, {{"map", "mAP {:.2f}%", 100},
                                       {"top1", "top-1 {:.2f}%", 100},
                                       {"top5", "top-5 {:.2f}%", 100},
                                       {"loss", "loss {:.3f}"}}),
                     format_count(eval.samples()));
}

void print_line(std::string_view name, std::string_view text) {
  fmt::print("{:12}{}\n", name, printable(text));
}

void print_members(const metrics::Event& members, bool running) {
  const nlohmann::json& ranks = members["ranks"];
  print_line(running ? "group" : "last group",
             fmt::format("{} in generation {} ({})",
                         count_of(static_cast<std::int64_t>(ranks.size()), "rank"),
                         members.number("generation").value_or(0), members.text("reason")));
  int number = 0;
  for (const nlohmann::json& rank : ranks) {
    if (!rank.contains("host") || !rank["host"].is_string() || !rank.contains("pid")) continue;
    print_line("", fmt::format("rank {}: {}{}", number, metrics::describe_process(Json(rank)),
                               number == 0 ? ", the leader" : ""));
    ++number;
  }
}

void print_for_people(const metrics::History& history, const metrics::Condition& state,
                      const metrics::Condition& condition) {
  const bool running = state.name == "running";
  const auto& report = history.report;
  const auto left = running && report ? report->number("seconds_left") : std::nullopt;
  print_line("run", history.run.native());
  print_line("state", state.name);
  print_line("condition", fmt::format("{}: {}", condition.name, condition.reason));
  print_line("samples", format_count(history.samples) +
                            (left ? fmt::format(", with {} left", format_duration(*left)) : ""));
  if (history.latest_time > 0) {
    const double age = static_cast<double>(std::time(nullptr)) - history.latest_time;
    print_line("last event", format_duration(age) + " ago");
  }
  if (report) {
    print_line("training", figures_of(*report, {{"loss", "loss {:.3f}"},
                                                {"top1", "top-1 {:.2f}%", 100},
                                                {"lr", "lr {:.3g}"},
                                                {"samples_per_second", "{:.0f} samples/s"},
                                                {"data_wait", "data wait {:.0f}%", 100}}));
  }
  if (history.eval) print_line("evaluation", describe_evaluation(*history.eval));
  if (history.best_eval) print_line("best", describe_evaluation(*history.best_eval));
  if (history.checkpoint) print_line("checkpoint", history.checkpoint->text("path"));
  if (history.bad_samples > 0) print_line("bad samples", format_count(history.bad_samples));
  if (history.members) print_members(*history.members, running);
}

Json fields_of(const std::optional<metrics::Event>& event) {
  return event ? Json(event->fields()) : Json();
}

}  // namespace

void print_status(const Path& run, bool as_json) {
  const metrics::History history = mirror::inspect_run(run);
  const metrics::Condition state = metrics::state_of(history);
  const metrics::Condition condition = metrics::condition_of(history);
  if (!as_json) {
    print_for_people(history, state, condition);
    return;
  }
  fmt::print("{}\n", to_text({{"state", state.name},
                              {"condition", condition.name},
                              {"reason", condition.reason},
                              {"samples", history.samples},
                              {"bad_samples", history.bad_samples},
                              {"report", fields_of(history.report)},
                              {"eval", fields_of(history.eval)},
                              {"best_eval", fields_of(history.best_eval)},
                              {"checkpoint", fields_of(history.checkpoint)},
                              {"members", fields_of(history.members)}}));
}

}  // namespace tarmill::trainer::commands
