#include "trainer/metrics/event_reader.h"

#include <cmath>
#include <deque>

#include "common/recipe/quantity.h"

namespace tarmill::trainer::metrics {
namespace {

constexpr std::size_t kLongestLine = 16'000'000;

// Visits each line in the first `size` bytes. A line too long to be an event is visited as empty.
template <class Visitor>
void for_each_line(const File& file, std::uint64_t size, const Visitor& visit) {
  Bytes buffer(1 << 18);
  std::string line;
  const auto finish_line = [&] {
    visit(line.size() <= kLongestLine ? std::string_view(line) : "");
    line.clear();
  };
  for (std::uint64_t offset = 0; offset < size;) {
    const auto room = std::span(buffer).first(std::min(buffer.size(), size - offset));
    std::string_view text = text_of(file.read_up_to(offset, room));
    if (text.empty()) break;
    offset += text.size();
    while (true) {
      const std::size_t end = text.find('\n');
      if (line.size() <= kLongestLine) line += text.substr(0, end);
      if (end == std::string_view::npos) break;
      finish_line();
      text.remove_prefix(end + 1);
    }
  }
  finish_line();
}

// A `start` event: the events before `line` stand only up to `samples`.
struct Ceiling {
  std::int64_t line = 0;
  std::int64_t samples = 0;
};

// The ceilings returned rise, so the first one after an event decides whether that event stands.
std::deque<Ceiling> find_ceilings(const File& file, std::uint64_t size) {
  std::deque<Ceiling> ceilings;
  std::int64_t number = 0;
  for_each_line(file, size, [&](std::string_view line) {
    ++number;
    if (line.find("\"start\"") == std::string_view::npos) return;  // Far quicker than parsing it.
    const auto event = Event::parse(line);
    if (!event || !event->is("start")) return;
    while (!ceilings.empty() && ceilings.back().samples >= event->samples()) ceilings.pop_back();
    ceilings.push_back({.line = number, .samples = event->samples()});
  });
  return ceilings;
}

}  // namespace

std::optional<Event> Event::from(nlohmann::json fields) {
  Event event(std::move(fields));
  const auto time = event.number("time");
  const auto samples = event.number("samples");
  event.kind_ = event.text("event");
  if (event.kind_.empty() || !time || !samples) return std::nullopt;
  if (*samples < 0 || *samples > static_cast<double>(recipe::kMaxPosition)) return std::nullopt;
  event.time_ = *time;
  event.samples_ = event["samples"];
  return event;
}

std::optional<Event> Event::parse(std::string_view line) {
  return from(nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false));
}

std::optional<double> Event::number(std::string_view field) const {
  const nlohmann::json& value = (*this)[field];
  if (!value.is_number() || !std::isfinite(value.get<double>())) return std::nullopt;
  return value.get<double>();
}

std::string Event::text(std::string_view field) const {
  const nlohmann::json& value = (*this)[field];
  return value.is_string() ? value.get<std::string>() : "";
}

const nlohmann::json& Event::operator[](std::string_view field) const {
  static const nlohmann::json kAbsent;
  const auto found = fields_.find(field);
  return found == fields_.end() ? kAbsent : *found;
}

void read_standing_events(const Path& run, const std::function<void(const Event&)>& visit) {
  read_standing_events(File::for_reading(events_in(run)), visit);
}

void read_standing_events(const File& file, const std::function<void(const Event&)>& visit) {
  const std::uint64_t size = file.status().size;
  std::deque<Ceiling> ceilings = find_ceilings(file, size);
  std::int64_t number = 0;
  for_each_line(file, size, [&](std::string_view line) {
    ++number;
    if (!ceilings.empty() && ceilings.front().line == number) ceilings.pop_front();
    const auto event = Event::parse(line);
    if (event && (ceilings.empty() || event->samples() <= ceilings.front().samples)) visit(*event);
  });
}

}  // namespace tarmill::trainer::metrics
