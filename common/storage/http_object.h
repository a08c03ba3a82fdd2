#pragma once

#include <functional>

#include "common/storage/http_call.h"

namespace tarmill::storage {

/// Adds credentials to a request and sends it. Throws unless the status is a success, or 416.
using HttpCaller = std::function<std::unique_ptr<HttpCall>(HttpRequest, const std::stop_token&)>;

inline constexpr int kRangeNotSatisfiable = 416;

/// What a listing says of an object. With it, opening the object takes no request.
struct ListedObject {
  std::uint64_t size = 0;
  bool has_ranges = true;
};

/// Opens an object that is read with range requests. A broken transfer resumes from the byte
/// reached. `url` goes into every request, and without its signature into the identity.
[[nodiscard]] std::unique_ptr<Object> open_url(std::string url, std::string name, HttpCaller caller,
                                               const StorageOptions& options,
                                               const std::optional<ListedObject>& listed = {});

[[nodiscard]] std::unique_ptr<Object> open_http(const std::string& name,
                                                const StorageOptions& options);

}  // namespace tarmill::storage
