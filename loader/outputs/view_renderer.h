#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "common/augment/chain.h"
#include "common/image/decoder.h"
#include "loader/outputs/decode_memory_budget.h"
#include "loader/outputs/row.h"
#include "loader/outputs/stored_member.h"
#include "loader/read/stage_timer.h"

namespace tarmill::loader::outputs {

/// One augmented view of a stored image.
struct View {
  /// Sets the stages' parameters for an image of that size. It may be called again, with the same
  /// result.
  using Choose = std::function<void(image::Size, augment::Chain::SampledParams&)>;

  StoredMember source;
  const read::EncodedSample* encoded = nullptr;  // Holds the bytes of `source`.
  Outcome* outcome = nullptr;                    // Gets any error.
  Choose choose;

  /// Where the pixels go. Without a target only the image's header is read, for `choose`.
  struct Target {
    const augment::Chain* chain = nullptr;
    image::ImageView pixels;
    std::string_view setting;  // The recipe key of the chain, for messages.
    /// Whether to decode all of the image, so that its being bad does not depend on other views.
    bool decodes_all = false;
  };
  std::optional<Target> target;
};

/// What one thread reuses from sample to sample.
struct Workspace {
  Bytes unpacked;  // The decompressed bytes of a gzipped member.
  image::Decoder decoder;
  augment::Chain::SampledParams sampled;
  image::ImageBuffer partner;  // The second image of a mixed view.
  std::vector<View> views;     // Those that wait to be rendered.
  unsigned timer_count = 0;    // For `StageTimer`.
};

/// Turns stored images into views, as one piece of work on one thread. The views of one member
/// share one decode, of the union of the boxes that they need.
class ViewRenderer {
 public:
  ViewRenderer(Workspace& workspace, DecodeMemoryBudget& memory_budget)
      : workspace_(workspace), memory_budget_(memory_budget), timer_(workspace.timer_count) {}

  [[nodiscard]] Workspace& workspace() const { return workspace_; }

  void add(View view) { workspace_.views.push_back(std::move(view)); }
  /// Renders the views that have been added since the last call.
  void render();
  /// Charges the time since the last view to augmenting.
  void charge_augmenting() { timer_.charge(batch::StageTimes::augment); }

 private:
  void render_member(std::span<const View> views);
  void render_opened(std::span<const View> views, image::Size size, Workspace& opened);
  void apply(const View::Target& target, augment::Chain::SampledParams& sampled,
             image::ConstImageView image);

  Workspace& workspace_;
  DecodeMemoryBudget& memory_budget_;
  read::StageTimer timer_;
};

}  // namespace tarmill::loader::outputs
