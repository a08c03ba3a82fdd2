#pragma once

#include <string>
#include <vector>

#include "trainer/launch/launch.h"
#include "trainer/settings/classic_flags.h"

namespace tarmill {

struct TrainCommand {
  std::vector<std::string> recipe;  // `[RECIPE] [KEY=VALUE…]`
  LaunchOptions launch;
  ClassicFlags classic;
  std::string from;
  std::vector<std::string> allowed_changes;
  std::optional<std::string> which;
  std::optional<std::string> save_prefix;
  bool show = false;

  [[nodiscard]] ExitStatus run() const;
};

struct ReinforceCommand {
  std::vector<std::string> recipe;
  LaunchOptions launch;
  std::string output;

  [[nodiscard]] ExitStatus run() const;
};

struct ModelsCommand {
  bool json = false;

  [[nodiscard]] ExitStatus run() const;
};

struct CoordinatorCommand {
  std::string bind;

  /// Serves until it is signalled. It keeps nothing that ranks do not tell it again.
  [[nodiscard]] ExitStatus run() const;
};

}  // namespace tarmill
