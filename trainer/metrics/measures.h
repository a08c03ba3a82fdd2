#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "trainer/metrics/event_reader.h"

namespace tarmill::trainer::metrics {

enum class Stroke : std::uint8_t { solid, dashed, dotted };

/// A chart of the report page.
struct Panel {
  enum class Scale : std::uint8_t { from_zero, percent, logarithmic_if_wide };

  std::string_view title;
  Scale scale = Scale::from_zero;

  bool operator==(const Panel&) const = default;
};

/// A numeric field of one kind of event that is drawn as a curve.
struct Measure {
  std::string_view event;
  std::string_view field;  // A list stands for its length.
  std::string_view tag;    // The scalar's name in TensorBoard.
  Panel panel;
  std::string_view label;
  Stroke stroke = Stroke::solid;
  bool is_zero_if_unused = false;

  /// The measure's value in `logged`. Empty if that event has none.
  [[nodiscard]] std::optional<double> value_in(const Event& logged) const {
    if (!logged.is(event)) return std::nullopt;
    if (logged[field].is_array()) return static_cast<double>(logged[field].size());
    const auto number = logged.number(field);
    return is_zero_if_unused && number == 0 ? std::nullopt : number;
  }
};

namespace panels {
inline constexpr Panel kLoss{"Loss", Panel::Scale::logarithmic_if_wide};
inline constexpr Panel kTop1{"Top-1 accuracy", Panel::Scale::percent};
inline constexpr Panel kTop5{"Top-5 accuracy", Panel::Scale::percent};
inline constexpr Panel kMap{"Mean average precision", Panel::Scale::percent};
inline constexpr Panel kLearningRate{"Learning rate"};
inline constexpr Panel kSpeed{"Samples a second"};
inline constexpr Panel kWait{"Data wait", Panel::Scale::percent};
inline constexpr Panel kWork{"Share of a step's time", Panel::Scale::percent};
inline constexpr Panel kConfidence{"Confidence", Panel::Scale::percent};
inline constexpr Panel kDistillation{"Distillation losses", Panel::Scale::logarithmic_if_wide};
inline constexpr Panel kBinary{"Binary losses", Panel::Scale::logarithmic_if_wide};
inline constexpr Panel kQuantization{"Quantization error", Panel::Scale::logarithmic_if_wide};
inline constexpr Panel kNone{};  // No chart: the measure goes only to TensorBoard.
}  // namespace panels

/// Every measure, in the order of the report page. A line here gives a field its curve on the page
/// and in TensorBoard.
inline constexpr auto kMeasures = std::to_array<Measure>({
    {"report", "loss", "train/loss", panels::kLoss, "training"},
    {"eval", "loss", "val/loss", panels::kLoss, "validation", Stroke::dashed},
    {"eval", "ema_loss", "val/ema_loss", panels::kLoss, "EMA weights", Stroke::dotted},
    {"report", "top1", "train/top1", panels::kTop1, "training"},
    {"eval", "top1", "val/top1", panels::kTop1, "validation", Stroke::dashed},
    {"eval", "ema_top1", "val/ema_top1", panels::kTop1, "EMA weights", Stroke::dotted},
    {"eval", "top5", "val/top5", panels::kTop5, "validation", Stroke::dashed},
    {"eval", "ema_top5", "val/ema_top5", panels::kTop5, "EMA weights", Stroke::dotted},
    {"eval", "map", "val/map", panels::kMap, "validation", Stroke::dashed},
    {"eval", "ema_map", "val/ema_map", panels::kMap, "EMA weights", Stroke::dotted},
    {"report", "lr", "train/lr", panels::kLearningRate, ""},
    {"report", "samples_per_second", "speed/samples_per_second", panels::kSpeed, ""},
    {"report", "data_wait", "speed/data_wait", panels::kWait, ""},
    {"report", "compute", "speed/compute", panels::kWork, "compute"},
    {"report", "reduction", "speed/reduction", panels::kWork, "reduction", Stroke::dotted},
    {"eval", "confidence", "val/confidence", panels::kConfidence, "validation", Stroke::dashed},
    {"report", "teacher_loss", "train/teacher_loss", panels::kDistillation, "teachers"},
    {"report", "label_loss", "train/label_loss", panels::kDistillation, "labels", Stroke::dotted},
    {"report", "positive_loss", "train/positive_loss", panels::kBinary, "positives"},
    {"report", "negative_loss", "train/negative_loss", panels::kBinary, "negatives",
     Stroke::dotted},
    {"eval", "quantization_error", "val/quantization_error", panels::kQuantization, "",
     Stroke::solid, true},
    {"members", "ranks", "speed/ranks", panels::kNone, ""},
});

}  // namespace tarmill::trainer::metrics
