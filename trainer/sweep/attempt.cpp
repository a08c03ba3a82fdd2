#include "trainer/sweep/attempt.h"

#include <fcntl.h>

#include <cstdio>

#include "common/base/clock.h"
#include "common/base/stop_signals.h"
#include "common/base/system.h"
#include "common/base/text.h"

namespace tarmill {
namespace {

/// Copies to our standard error the lines that others add to a file.
class LogEcho {
 public:
  explicit LogEcho(const File& file) : file_(file), offset_(file.status().size) {}

  void catch_up() {
    while (true) {
      std::string_view fresh = text_of(file_.read_up_to(offset_, buffer_));
      // A line that is still being written waits, unless it fills the buffer.
      if (const std::size_t end = fresh.rfind('\n') + 1; end > 0 || fresh.size() < buffer_.size()) {
        fresh = fresh.substr(0, end);
      }
      if (fresh.empty()) return;
      offset_ += fresh.size();
      (void)std::fwrite(fresh.data(), 1, fresh.size(), stderr);
      for (const std::string_view line : split(fresh, "\n")) note(line);
    }
  }

  [[nodiscard]] const std::string& last_error() const { return last_error_; }

 private:
  void note(std::string_view line) {
    constexpr std::string_view kMark = " error: ";
    const std::string_view after_time = line.substr(std::min(line.find(' '), line.size()));
    if (after_time.starts_with(kMark)) last_error_ = after_time.substr(kMark.size());
  }

  const File& file_;
  std::uint64_t offset_;
  Bytes buffer_ = Bytes(1U << 16U);
  std::string last_error_;
};

}  // namespace

Attempt attempt(const std::vector<std::string>& arguments, const Path& log,
                const std::function<int()>& stop_signal) {
  const File errors(log, O_RDWR | O_CREAT | O_APPEND);
  LogEcho echo(errors);
  ChildProcess child({.program = this_program(), .arguments = arguments, .errors = &errors});
  bool told = false;
  while (!stop_signals::insisted()) {
    const std::optional<Ending> ending = child.ending();
    echo.catch_up();
    if (ending) return {.ending = *ending, .last_error = echo.last_error()};
    if (!told && stop_signal() != 0) {
      child.signal(stop_signal());
      told = true;
    }
    sleep_for(0.02);
  }
  return {.ending = {.status = static_cast<int>(ExitStatus::interrupted)}};
}

}  // namespace tarmill
