#include "common/storage/pipe_object.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

#include "common/base/child_process.h"
#include "common/base/clock.h"
#include "common/base/hash.h"
#include "common/base/system.h"
#include "common/base/text.h"
#include "common/storage/location.h"
#include "common/storage/secrets.h"

namespace tarmill::storage {
namespace {

// The values of the variables that `command` names.
std::vector<std::string> variables_in(const std::string& command) {
  std::vector<std::string> values;
  for (std::string_view rest : split(command, "$")) {
    if (rest.starts_with('{')) rest.remove_prefix(1);
    const std::string variable(rest.begin(), std::ranges::find_if_not(rest, [](char c) {
                                 return is_alphanumeric(c) || c == '_';
                               }));
    values.push_back(environment(variable.c_str()).value_or(""));
  }
  return values;
}

std::uint64_t tag_of_command(const std::string& command) {
  std::uint64_t tag =
      hash_bytes(bytes_of(command), hash_bytes(bytes_of(std::filesystem::current_path().native())));
  for (const std::string& value : variables_in(command)) tag = hash_bytes(bytes_of(value), tag);
  return tag;
}

// Whether `output`, which is all that a command printed, is a server's page and no shard. A tar or
// a compressed file has control bytes, and a Git LFS pointer does not go away with time.
bool is_error_page(std::string_view output) {
  const auto is_text = [](char c) {
    return static_cast<std::uint8_t>(c) >= ' ' || is_among(c, "\t\r\n");
  };
  return !output.empty() && !output.starts_with("version https://git-lfs") &&
         std::ranges::all_of(output, is_text);
}

// The length of the tag that `html` starts with, or of the whole of a style or a script.
std::size_t markup_length(std::string_view html) {
  std::string_view last = ">";
  if (html.starts_with("<style")) last = "</style>";
  if (html.starts_with("<script")) last = "</script>";
  const std::size_t found = html.find(last);
  return found == std::string_view::npos ? html.size() : found + last.size();
}

// The words of `page` on one line, without any markup.
std::string words_of_page(std::string_view page) {
  page = trimmed(without_byte_order_mark(page));
  const bool has_markup = page.starts_with('<');
  std::string words;
  while (!page.empty()) {
    const bool is_markup = has_markup && page.starts_with('<');
    const bool is_gap = is_markup || is_among(page.front(), " \t\r\n");
    if (!is_gap || !words.ends_with(' ')) words += is_gap ? ' ' : page.front();
    page.remove_prefix(is_markup ? markup_length(page) : 1);
  }
  return std::string(trimmed(words));
}

class CommandOutput final : public Stream {
 public:
  CommandOutput(std::string name, double timeout_seconds)
      : name_(std::move(name)), timeout_(timeout_seconds) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_io_error(without_secrets(name_), "start");
    output_ = Descriptor(ends[0]);
    const File write_end("a pipe", Descriptor(ends[1]));
    fcntl(output_.get(), F_SETPIPE_SZ, 1 << 20);
    shell_.emplace(Command{.program = "/bin/sh",
                           .arguments = {"-c", name_.substr(kPipePrefix.size())},
                           .output = &write_end,
                           .errors = &errors_,
                           .stop_signals = Command::StopSignals::own_group});
  }

  std::size_t read(std::span<std::uint8_t> into, const std::stop_token& stop) override {
    for (const Stopwatch silence; silence.seconds() < timeout_;) {
      if (stop.stop_requested()) throw Cancelled();
      pollfd ready{.fd = output_.get(), .events = POLLIN};
      if (poll(&ready, 1, 100) <= 0) continue;
      const ssize_t got = ::read(output_.get(), into.data(), into.size());
      if (got > 0) {
        const std::string_view part = text_of(into.first(static_cast<std::size_t>(got)));
        start_ += part.substr(0, kMaxErrorPageBytes - start_.size());
        return part.size();
      }
      if (got == 0 && has_succeeded()) {
        require_no_error_page();
        return 0;
      }
      sleep_for(0.001);
    }
    throw IoError("{}: printed nothing for {:g} s{}. Check the command, or raise data.timeout.",
                  without_secrets(name_), timeout_, last_error_line());
  }

 private:
  static constexpr std::size_t kMaxErrorPageBytes = 512 << 10;

  // Without --fail, curl prints a server's refusal, which may be empty, and ends with status 0.
  void require_no_error_page() const {
    constexpr std::string_view kCure =
        "Check the command and its server; curl needs -L and --fail.";
    if (start_.empty()) {
      throw IoError("{}: printed nothing, with status 0{}. {}", without_secrets(name_),
                    last_error_line(), kCure);
    }
    if (start_.size() == kMaxErrorPageBytes || !is_error_page(start_)) return;
    throw Outage(fmt::format("{}: printed \"{:.300}\" in place of a shard, with status 0. {}",
                             without_secrets(name_), quotable(words_of_page(start_)), kCure));
  }

  // A page may repeat the request, with the values of the command's variables and any signature.
  [[nodiscard]] std::string quotable(std::string text) const {
    constexpr std::size_t kShortestSecret = 8;
    for (const std::string& value : variables_in(name_)) {
      if (value.size() >= kShortestSecret) text = replaced(text, value, kHidden);
    }
    std::string shown;
    for (const std::string_view word : split(text, " ")) shown += without_secrets(word) + " ";
    return without_secrets_of(name_, std::string(trimmed(shown)));
  }

  // Returns false while the command is running, and throws if it has failed.
  bool has_succeeded() {
    const auto ended = shell_ ? shell_->poll_exit() : std::nullopt;
    if (!ended || (ended->status == 0 && ended->signal == 0)) return ended.has_value();
    const std::string message = fmt::format(
        "{}: failed with {} {}{}. Check the command.", without_secrets(name_),
        ended->signal == 0 ? "status" : "signal", ended->status + ended->signal, last_error_line());
    // The shell's own statuses for a program that it cannot run.
    if (ended->status == 126 || ended->status == 127) throw NotFound("{}", message);
    throw IoError("{}", message);
  }

  [[nodiscard]] std::string last_error_line() const {
    const std::uint64_t size = errors_.status().size;
    Bytes tail(std::min<std::uint64_t>(size, 16 << 10));
    errors_.read_at(size - tail.size(), tail);
    const std::string all = without_secrets_of(name_, std::string(trimmed(text_of(tail))));
    return all.empty() ? "" : fmt::format(" ({:.300})", all.substr(all.find_last_of("\r\n") + 1));
  }

  const std::string name_;
  const double timeout_;
  const File errors_ = anonymous_file();
  Descriptor output_;
  std::string start_;  // The output, up to `kMaxErrorPageBytes`.
  std::optional<ChildProcess> shell_;
};

class PipeObject final : public Object {
 public:
  PipeObject(const std::string& name, const StorageOptions& options)
      : whole_name_(name),
        name_(without_secrets(name)),
        tag_(tag_of_command(name)),
        timeout_(options.timeout_seconds) {}

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] Identity identity() const override { return {.tag = tag_}; }
  [[nodiscard]] bool has_ranges() const override { return false; }

  void read(std::uint64_t /*offset*/, std::span<std::uint8_t> /*into*/,
            const std::stop_token& /*stop*/) const override {
    throw UsageError("{}: a command can stand only for a shard. Give a path or a URL.", name_);
  }

  [[nodiscard]] std::unique_ptr<Stream> stream() const override {
    return std::make_unique<CommandOutput>(whole_name_, timeout_);
  }

 private:
  const std::string whole_name_;
  const std::string name_;
  const std::uint64_t tag_;
  const double timeout_;
};

}  // namespace

std::unique_ptr<Object> open_pipe(const std::string& name, const StorageOptions& options) {
  return std::make_unique<PipeObject>(name, options);
}

std::string quoted_after(std::string_view before, std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return is_alphanumeric(c) || is_among(c, "-_./"); })) {
    return std::string(text);
  }
  std::string open;  // The quote that `before` leaves open, if any.
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] == '\\' && open != "'") {
      ++i;
    } else if (open.empty() && is_among(before[i], "'\"")) {
      open = before[i];
    } else if (open.starts_with(before[i])) {
      open.clear();
    }
  }
  return fmt::format("{0}'{1}'{0}", open, replaced(text, "'", R"('\'')"));
}

}  // namespace tarmill::storage
