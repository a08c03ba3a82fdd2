#include "trainer/run/lease.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "trainer/run/process_identity.h"

namespace tarmill {
namespace {

constexpr std::string_view kReleased = "released\n";  // The file's second line.

struct Holder {
  Claim claim;
  ProcessIdentity process{.host = "an unknown host"};
  double timeout_seconds = 0;
  bool released = false;
  std::int64_t touched_ns = 0;
};

Path lease_file(const Path& folder, std::int64_t number) {
  return folder / fmt::format("{:06}", number);
}

std::int64_t highest_number(const Path& folder) {
  std::int64_t highest = 0;
  for (const Path& entry : list_folder(folder)) {
    highest = std::max(highest, parse_integer(entry.filename().native()).value_or(0));
  }
  return highest;
}

std::string describe_self(Claim claim, double timeout_seconds) {
  const ProcessIdentity self = ProcessIdentity::own();
  return to_text({{"version", 1},
                  {"group", format_hash(claim.group)},
                  {"generation", claim.generation},
                  {"salvage", claim.salvage},
                  {"host", self.host},
                  {"boot_id", self.boot_id},
                  {"pid_namespace", self.pid_namespace},
                  {"pid", self.pid},
                  {"started", self.started},
                  {"timeout", timeout_seconds}}) +
         "\n";
}

// A file that is half written, or damaged, gives a holder about whom nothing is known.
Holder read_holder(const Path& path) {
  Holder holder;
  try {
    const File file = File::for_reading(path);
    holder.touched_ns = file.status().modified_ns;
    const std::string text(text_of(file.read_all(1 << 16)));
    holder.released = text.ends_with(kReleased);
    const auto json = nlohmann::json::parse(text.substr(0, text.find('\n')));
    holder.claim = {.group = parse_hash(json.at("group").get<std::string>()).value_or(0),
                    .generation = json.at("generation"),
                    .salvage = json.at("salvage")};
    holder.process = {.host = json.at("host"),
                      .boot_id = json.at("boot_id"),
                      .pid_namespace = json.at("pid_namespace"),
                      .pid = json.at("pid"),
                      .started = json.at("started")};
    holder.timeout_seconds = json.at("timeout");
  } catch (const std::exception&) {
    return holder;
  }
  return holder;
}

// Returns once lease `number` may be succeeded, or is no longer the highest.
void await_vacancy(const Path& folder, std::int64_t number, Claim claim, double timeout_seconds,
                   const std::stop_token& stop) {
  const Path path = lease_file(folder, number);
  const Stopwatch watched;
  std::optional<std::int64_t> first_touch;
  for (bool said = false; highest_number(folder) == number;) {
    const Holder holder = read_holder(path);
    if (holder.released || claim.succeeds(holder.claim) || holder.process.is_visibly_dead()) return;
    // The write that names the holder also moves the time, and is no sign of life.
    if (!first_touch && holder.process.pid != 0) first_touch = holder.touched_ns;
    if (first_touch && holder.touched_ns != *first_touch && holder.touched_ns != 0) {
      throw LeaseRefused(
          "{}: another run is using this folder: process {} on {}. Stop it, join it "
          "with --join, or name another folder with run=FOLDER.",
          folder.parent_path().string(), holder.process.pid, holder.process.host);
    }
    const double patience = std::max(timeout_seconds, holder.timeout_seconds);
    if (watched.seconds() > patience) return;
    if (watched.seconds() > 1.5 && !std::exchange(said, true)) {
      log::info("watching for {} to see whether process {} on {} still uses the run folder",
                format_duration(patience), holder.process.pid, holder.process.host);
    }
    if (!sleep_for(0.02, stop)) throw Cancelled();
  }
}

}  // namespace

Lease::Lease(const Path& run, Claim claim, double timeout_seconds, const std::stop_token& stop)
    : folder_(folder_in(run)), timeout_seconds_(timeout_seconds) {
  make_folders(folder_);
  for (bool taken = false; !taken;) {
    const std::int64_t holder = highest_number(folder_);
    if (holder > 0) await_vacancy(folder_, holder, claim, timeout_seconds, stop);
    taken = try_to_take(holder + 1, claim);
  }
  toucher_ = std::jthread([this](const std::stop_token& ending) {
    while (sleep_for(std::min(1.0, timeout_seconds_ / 4), ending)) {
      const std::scoped_lock lock(mutex_);
      if (file_) futimens(file_->descriptor(), nullptr);
    }
  });
}

Lease::~Lease() {
  toucher_ = {};
  try {
    if (file_) file_->write(bytes_of(kReleased));
  } catch (const IoError&) {
    return;  // The next start will find this process dead instead.
  }
}

void Lease::check() const {
  const std::scoped_lock lock(mutex_);
  check_locked();
}

void Lease::renew(Claim claim) {
  const std::scoped_lock lock(mutex_);
  check_locked();
  if (!try_to_take(number_ + 1, claim)) check_locked();
}

void Lease::check_locked() const {
  if (highest_number(folder_) != number_) {
    throw LeaseLost("{}: another process has taken the run folder over.",
                    folder_.parent_path().string());
  }
}

bool Lease::try_to_take(std::int64_t number, Claim claim) {
  const Path path = lease_file(folder_, number);
  Descriptor created(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (created.get() < 0 && errno == EEXIST) return false;
  if (created.get() < 0) throw_io_error(path, "create");
  File file(path, std::move(created));
  try {
    file.write(bytes_of(describe_self(claim, timeout_seconds_)));
    file.sync();
  } catch (const IoError&) {
    unlink(path.c_str());  // An empty one would make the next start watch it.
    throw;
  }
  // Old files are removed, so a number can be free although a higher one has been taken.
  if (highest_number(folder_) != number) return false;
  number_ = number;
  file_ = std::move(file);
  for (const Path& entry : list_folder(folder_)) {
    if (parse_integer(entry.filename().native()).value_or(number) < number) unlink(entry.c_str());
  }
  return true;
}

}  // namespace tarmill
