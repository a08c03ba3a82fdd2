#pragma once

#include <string>
#include <vector>

#include "trainer/commands/opened_weights.h"
#include "trainer/launch/launch.h"

/// The commands that take WEIGHTS.
namespace tarmill::trainer::commands {

struct EvalCommand {
  WeightsArguments weights;
  launch::LaunchOptions launch;
  bool per_class = false;
  std::string mistakes;  // The file to write them to; or empty.
  bool json = false;

  [[nodiscard]] ExitStatus run() const;
};

struct QuantizeCommand {
  WeightsArguments weights;
  launch::LaunchOptions launch;
  std::vector<std::string> quantizers{"lin", "lin+", "po2", "po2+"};
  std::vector<int> bits{2, 3, 4};
  bool json = false;

  [[nodiscard]] ExitStatus run() const;
};

struct PredictCommand {
  WeightsArguments weights;
  std::vector<std::string> words;  // Images, folders, shards and KEY=VALUE.
  launch::LaunchOptions launch;
  int top = 5;
  std::string features;  // The file to write them to; or empty.
  std::string orient = "exif";
  bool json = false;

  [[nodiscard]] ExitStatus run() const;
};

struct ExportCommand {
  WeightsArguments weights;
  std::string output;

  [[nodiscard]] ExitStatus run() const;
};

}  // namespace tarmill::trainer::commands
