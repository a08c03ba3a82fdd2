#include "loader/outputs/view_renderer.h"

#include <algorithm>

#include "common/shards/members.h"
#include "loader/outputs/decode_counts.h"

namespace tarmill::loader::outputs {
namespace {

const shards::MemberRecord* member_of(const View& view) { return &view.source.record(); }

image::Size open_image(const View& view, Workspace& workspace) {
  ByteView bytes;
  try {
    bytes = view.source.content(*view.encoded, shards::kMaxMemberBytes, workspace.unpacked);
  } catch (const DataError& error) {
    throw image::BadImage("{}", error.what());
  }
  return workspace.decoder.open(bytes);
}

image::Box box_around(image::Box a, image::Box b) {
  image::Box both{.top = std::min(a.top, b.top), .left = std::min(a.left, b.left)};
  both.height = std::max(a.bottom(), b.bottom()) - both.top;
  both.width = std::max(a.right(), b.right()) - both.left;
  return both;
}

}  // namespace

void ViewRenderer::render() {
  std::vector<View>& views = workspace_.views;
  std::erase_if(views, [](const View& view) { return !view.outcome->is_good(); });
  if (!std::ranges::is_sorted(views, {}, member_of)) std::ranges::stable_sort(views, {}, member_of);
  for (auto first = views.begin(); first != views.end();) {
    const auto end = std::ranges::upper_bound(first, views.end(), member_of(*first), {}, member_of);
    Outcome decoding;
    decoding.attempt([&] { render_member({first, end}); });
    for (; first != end; ++first) {
      if (first->outcome->is_good()) *first->outcome = decoding;
    }
  }
  views.clear();
}

// A large image first waits for memory.
void ViewRenderer::render_member(std::span<const View> views) {
  const image::Size size = open_image(views.front(), workspace_);
  const bool decodes = std::ranges::any_of(views, [](const View& view) { return !!view.target; });
  if (!decodes || !memory_budget_.is_large(size)) {
    render_opened(views, size, workspace_);
    return;
  }
  const DecodeMemoryBudget::Reservation reservation(memory_budget_, size);
  Workspace temporary;  // Freed before the reservation ends.
  render_opened(views, open_image(views.front(), temporary), temporary);
}

void ViewRenderer::render_opened(std::span<const View> views, image::Size size, Workspace& opened) {
  std::optional<image::Box> needed;
  for (const View& view : views) {
    view.outcome->attempt([&] {
      view.choose(size, opened.sampled);
      if (!view.target) return;
      const image::Box box =
          view.target->decodes_all ? image::Box::whole(size) : opened.sampled.needs();
      needed = box_around(needed.value_or(box), box);
    });
  }
  if (!needed) return;
  const image::ConstImageView image =
      opened.decoder.decode(*needed, views.front().source.seek_table(*views.front().encoded));
  timer_.charge(batch::StageTimes::decode);
  DecodeCounts& counts = DecodeCounts::of_process();
  counts.images.fetch_add(1, std::memory_order_relaxed);
  if (opened.decoder.is_progressive()) counts.progressive.fetch_add(1, std::memory_order_relaxed);
  for (const View& view : views) {
    view.outcome->attempt([&] {
      if (!view.target) return;
      // Choosing again costs less than keeping each view's parameters and buffers.
      if (views.size() > 1) view.choose(size, opened.sampled);
      apply(*view.target, opened.sampled, image);
    });
  }
}

void ViewRenderer::apply(const View::Target& target, augment::Chain::SampledParams& sampled,
                         image::ConstImageView image) {
  if (const image::Size size = sampled.output(); size != target.pixels.box.size()) {
    throw UsageError(
        "it comes out {}x{} in a batch of {}x{} images. Add a crop of fixed size to {}", size.width,
        size.height, target.pixels.box.width, target.pixels.box.height, target.setting);
  }
  target.chain->apply(sampled, image, target.pixels, [&](bool scaled) {
    timer_.charge(scaled ? batch::StageTimes::resize : batch::StageTimes::augment);
  });
}

}  // namespace tarmill::loader::outputs
