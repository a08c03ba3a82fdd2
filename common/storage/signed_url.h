#pragma once

#include <string>
#include <string_view>

namespace tarmill::storage {

/// `url` without the parameters by which S3, Google Cloud, Azure or CloudFront sign it, so that it
/// stays the same when the signature is renewed. Any other parameter may choose the object, and
/// stays.
[[nodiscard]] std::string without_signature(std::string_view url);

}  // namespace tarmill::storage
