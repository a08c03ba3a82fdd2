#pragma once

#include "common/augment/stage.h"
#include "common/image/resample.h"

namespace tarmill {

/// The base of stages whose choice is a `Scaling`.
class ScalingStage : public Stage {
 public:
  Size draw(Size in, std::int64_t /*position*/, Key key, Params& params) const final {
    const Scaling scaling = choose(in, key);
    params.set(scaling);
    return scaling.to;
  }

  [[nodiscard]] Box needs(const Params& params, Box out) const final {
    return params.get<Scaling>().needs(out);
  }

  void apply(const Params& params, ConstView in, View out) const final {
    params.get<Scaling>().apply(in, out);
  }

  [[nodiscard]] std::optional<Scaling> as_scaling(const Params& params) const final {
    return params.get<Scaling>();
  }

 private:
  [[nodiscard]] virtual Scaling choose(Size in, Key key) const = 0;
};

}  // namespace tarmill
