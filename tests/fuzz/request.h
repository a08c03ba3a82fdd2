#pragma once

#include <stdexcept>

#include "common/batch/job.h"
#include "common/protocol/messages.h"
#include "loader/outputs/registry.h"

namespace tarmill {

/// Does all that a loader does with an untrusted request before it commits any memory. Returns
/// whether the bytes ask for a batch. Throws `std::logic_error` if they would lead the loader
/// outside a dataset or an image.
inline bool take_request(ByteView bytes) {
  constexpr std::int64_t kSamples = 1000;
  constexpr image::Size kImage{.height = 375, .width = 500};
  try {
    const protocol::Request request = protocol::decode_request(bytes);
    const auto* fetch = std::get_if<protocol::Fetch>(&request.body);
    if (fetch == nullptr) return false;
    batch::Job job = batch::decode_job(fetch->job);
    const augment::Chain chain{recipe::Setting(job.stages)};
    (void)loader::outputs::make_outputs(job);
    const augment::TrainingProgress progress{.samples = fetch->micro_batch.first,
                                             .epoch_length = kSamples};
    (void)chain.fixed_size(progress);
    augment::Chain::SampledParams sampled;
    chain.draw(kImage, RngKey(job.seed, RngPurpose::augment).fork(progress.samples), progress,
               sampled);

    const auto sample =
        order::SampleOrder({kSamples}, RngKey(job.seed, RngPurpose::order), job.shuffle)
            .sample_at(fetch->micro_batch.first);
    const image::Box box = sampled.needs();
    if (sample < 0 || sample >= kSamples || box.top < 0 || box.left < 0 ||
        box.size().pixels() <= 0 || box.bottom() > kImage.height || box.right() > kImage.width) {
      throw std::logic_error("a request was accepted that reaches out of bounds");
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace tarmill
