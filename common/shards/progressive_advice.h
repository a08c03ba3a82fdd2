#pragma once

#include <cstdint>

#include "common/base/log.h"

namespace tarmill::shards {

/// Suggests `--baseline` if it would pay, given how many of some images are progressive JPEGs.
inline void advise_on_progressive(std::int64_t progressive, std::int64_t images) {
  // They take about three times as long, so this share costs a tenth of the speed.
  constexpr std::int64_t kOneIn = 20;
  if (progressive == 0 || progressive * kOneIn < images) return;
  log::info(
      "{} of {} images that were read are progressive JPEGs, which are slow to decode. shardtool "
      "reshard --baseline rewrites them with the same pixels.",
      progressive, images);
}

}  // namespace tarmill::shards
