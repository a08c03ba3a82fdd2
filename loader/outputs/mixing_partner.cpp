#include "loader/outputs/mixing_partner.h"

namespace tarmill::loader::outputs {

void want_partner(const shards::Dataset& dataset, const reinforcement::StoredView& view,
                  read::EncodedSample& sample) {
  if (view.is_mixed()) StoredMember::image_of(dataset, view.partner).want_as_image(sample);
}

void mix_in_partner(const shards::Dataset& dataset, const reinforcement::StoredView& view,
                    const Row& row, const View::Target& own, View::Choose choose,
                    ViewRenderer& renderer) {
  if (!view.is_mixed()) return;
  const image::ImageView pixels = renderer.workspace().partner.view(own.pixels.box);
  Outcome outcome;
  renderer.add(
      {.source = StoredMember::image_of(dataset, view.partner),
       .encoded = row.encoded,
       .outcome = &outcome,
       .choose = std::move(choose),
       .target = View::Target{.chain = own.chain, .pixels = pixels, .setting = own.setting}});
  renderer.render();
  if (outcome.failure) std::rethrow_exception(outcome.failure);
  if (!outcome.is_good()) {
    const shards::SampleRef partner = dataset[view.partner];
    throw image::BadImage("it is mixed with '{}' of {}, which is bad: {}", partner.key(),
                          partner.shard_name(), outcome.why_bad);
  }
  reinforcement::mix_images(view, pixels, own.pixels);
  renderer.charge_augmenting();
}

}  // namespace tarmill::loader::outputs
