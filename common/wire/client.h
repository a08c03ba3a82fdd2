#pragma once

#include <memory>
#include <string>

#include "common/stream/batch_source.h"

namespace tarmill {

struct ClientOptions {
  /// Silence for this long makes the client connect anew and ask again. Doubles while it lasts.
  double timeout_seconds = 10;
  /// Micro-batches asked for ahead of need. More hides longer pauses and costs their memory.
  int credits = 4;
};

/// A source that asks the loader at `endpoint`, over a socket of its own. The loader need not be
/// there yet, and may be restarted at any time.
[[nodiscard]] std::unique_ptr<BatchSource> connect_to_loader(const std::string& endpoint,
                                                             ClientOptions options = {});

}  // namespace tarmill
