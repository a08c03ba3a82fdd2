#include "trainer/metrics/console.h"

#include <fmt/ranges.h>

#include <cmath>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/batch/batch.h"

namespace tarmill::trainer::metrics {
namespace {

double number_in(const Json& event, const char* name) { return event.at(name).get<double>(); }

std::string slow_rank_in(const Json& report) {
  const Json& slow = report.at("slow_rank");
  if (slow.is_null()) return "";
  return fmt::format("  held up by the {} of rank {} ({})", slow.at("cause").get<std::string>(),
                     slow.at("rank").dump(), describe_process(slow));
}

std::string status_line(const Json& report, const std::string& samples) {
  const Json& left = report.at("seconds_left");
  const std::string terms =
      report.contains("teacher_loss")
          ? fmt::format(" (labels {:.3f}, teacher {:.3f})", number_in(report, "label_loss"),
                        number_in(report, "teacher_loss"))
          : "";
  return fmt::format(
      "{} samples  loss {:.3f}{}  lr {:.3g}  {} samples/s  data wait {:.0f}%  compute {:.0f}%  "
      "reduction {:.0f}%{}{}",
      samples, number_in(report, "loss"), terms, number_in(report, "lr"),
      format_count(std::llround(number_in(report, "samples_per_second"))),
      100 * number_in(report, "data_wait"), 100 * number_in(report, "compute"),
      100 * number_in(report, "reduction"),
      left.is_null() ? "" : fmt::format("  {} left", format_duration(left)), slow_rank_in(report));
}

std::string scores_in(const Json& event) {
  std::string text = fmt::format("top-1 {:.2f}%, top-5 {:.2f}%, loss {:.3f}, on {} images",
                                 100 * number_in(event, "top1"), 100 * number_in(event, "top5"),
                                 number_in(event, "loss"), format_count(event.at("count")));
  if (event.contains("map"))
    text = fmt::format("mAP {:.2f}%, {}", 100 * number_in(event, "map"), text);
  if (event.contains("ema_top1")) {
    text += fmt::format("; top-1 {:.2f}% for the EMA", 100 * number_in(event, "ema_top1"));
  }
  if (const double error = event.value("quantization_error", 0.0); error > 0) {
    text += fmt::format("; quantization error {:.3e}", error);
  }
  return text;
}

std::string processes_in(const Json& members, const char* list) {
  std::vector<std::string> names;
  for (const Json& rank : members.value(list, Json::array())) {
    names.push_back(describe_process(rank));
  }
  return names.empty() ? "" : fmt::format("; {}: {}", list, fmt::join(names, ", "));
}

}  // namespace

std::string describe_process(const Json& rank) {
  return fmt::format("process {} on {}", rank.at("pid").dump(), rank.at("host").get<std::string>());
}

void show_event(const Json& event) {
  static std::string status;  // Events come from one thread.
  const std::string kind = event.at("event");
  const std::string samples = format_count(event.at("samples"));
  if (kind == "report") {
    status = status_line(event, samples);
    if (!log::is_live()) log::info("{}", status);
  } else if (kind == "members") {
    const std::size_t ranks = event.at("ranks").size();
    const bool is_start = event.at("reason") == "start";
    log::info("generation {} at {} samples: {} rank{} ({}){}{}", event.at("generation").dump(),
              samples, ranks, ranks == 1 ? "" : "s", event.at("reason").get<std::string>(),
              processes_in(event, "lost"), is_start ? "" : processes_in(event, "joined"));
  } else if (kind == "eval") {
    log::info("evaluation at {} samples: {}", samples, scores_in(event));
  } else if (kind == "teacher") {
    log::info("the teacher: {}", scores_in(event));
  } else if (kind == "checkpoint") {
    log::info("saved {}", event.at("path").get<std::string>());
  } else if (kind == "bad_sample") {
    const batch::BadSample bad{
        .shard = event.at("shard"), .key = event.at("key"), .reason = event.at("reason")};
    log::warning("{}", bad.description());
  } else if (kind == "finish") {
    status.clear();
    log::info("finished at {} samples, with weights_hash {}", samples,
              event.at("weights_hash").get<std::string>());
  }
  log::show_live(status);
}

}  // namespace tarmill::trainer::metrics
