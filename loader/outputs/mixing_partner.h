#pragma once

#include "common/reinforcement/view_chain.h"
#include "loader/outputs/view_renderer.h"

/// The second image of a view that is mixed.
namespace tarmill::loader::outputs {

/// Asks for the image of the view's partner, if it has one.
void want_partner(const shards::Dataset& dataset, const reinforcement::StoredView& view,
                  read::EncodedSample& sample);

/// Renders the view's partner as `choose` says, and mixes it into the pixels of `own`. Throws
/// `BadImage`, which names the partner.
void mix_in_partner(const shards::Dataset& dataset, const reinforcement::StoredView& view,
                    const Row& row, const View::Target& own, View::Choose choose,
                    ViewRenderer& renderer);

}  // namespace tarmill::loader::outputs
