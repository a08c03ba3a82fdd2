#include "python/native/own_loader.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/wire/local_loader.h"

namespace tarmill {
namespace {

[[noreturn]] void throw_not_started(const Ending& ending) {
  if (ending.signal != 0) {
    throw IoError("the loader was killed as it started. Check the machine's memory.");
  }
  throw Error(ending.status == 2 ? ExitStatus::usage : ExitStatus::failed,
              "the loader could not open the shards, and has said why on standard error.");
}

// Returns when told to stop, or when restarts have stopped helping.
void keep_running(LocalLoader& loader, const std::stop_token& stop) {
  constexpr int kMostEarlyDeaths = 5;
  constexpr double kEarlySeconds = 60;
  int early_deaths = 0;
  for (Stopwatch life; sleep_for(0.1, stop);) {
    if (!loader.ending()) continue;
    early_deaths = life.seconds() < kEarlySeconds ? early_deaths + 1 : 0;
    if (early_deaths == kMostEarlyDeaths) return;
    log::warning("the loader died. Starting it again.");
    loader.restart();
    life.restart();
  }
}

}  // namespace

OwnLoader::OwnLoader(Value recipe, std::vector<std::string> arguments, Path programs)
    : recipe_(std::move(recipe)),
      arguments_(std::move(arguments)),
      programs_(std::move(programs)),
      keeper_([this](const std::stop_token& stop) { keep(stop); }) {}

std::string OwnLoader::endpoint(const std::stop_token& stop) const {
  while (endpoint_.wait_for(Seconds(0.02)) != std::future_status::ready) {
    if (stop.stop_requested()) throw Cancelled();
  }
  return endpoint_.get();
}

void OwnLoader::keep(const std::stop_token& stop) {
  std::optional<LocalLoader> loader;
  try {
    loader.emplace(recipe_, arguments_, programs_);
    if (const auto ending = loader->wait_until_ready(stop)) throw_not_started(*ending);
  } catch (const std::exception&) {
    ready_.set_exception(std::current_exception());
    return;
  }
  ready_.set_value(loader->endpoint());
  try {
    keep_running(*loader, stop);
  } catch (const Error& error) {
    log::error("{}", error.what());
  }
  lost_.request_stop();
}

}  // namespace tarmill
