#pragma once

#include <memory>

#include "common/image/codec.h"

namespace tarmill::image {

/// The Netpbm codec reads binary PPM and PGM, as Python webdataset writes them. It scales samples
/// from the file's maximum to 255.
[[nodiscard]] std::unique_ptr<Codec> make_netpbm_codec();

}  // namespace tarmill::image
