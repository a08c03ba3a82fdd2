#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/batch/batch_source.h"
#include "common/protocol/keys.h"

namespace tarmill::client {

/// The credits that the only client of a loader needs to keep that many threads busy, even
/// with small batches.
[[nodiscard]] constexpr int credits_for(int loader_threads) { return 4 + loader_threads / 4; }

struct ClientOptions {
  /// After this long with no reply, the client reconnects and asks again. The timeout doubles while
  /// the silence lasts.
  double timeout_seconds = 10;
  /// How many micro-batches are asked of each loader in advance. More credits hide longer pauses,
  /// and cost the memory of those batches.
  int credits = credits_for(1);
  std::optional<protocol::ClientKeys> keys;
  /// Whether a loader on this machine may deliver pixels through shared memory.
  bool shares_memory = true;

  /// The connections to each loader for batches. A connection is decrypted by one thread, at about
  /// 5,000 images a second, so with keys each has a thread of its own.
  [[nodiscard]] int connections() const { return keys ? 4 : 1; }
};

/// Returns a source that gets its batches from `loaders`: ZeroMQ endpoints, or `dns:NAME:PORT` for
/// every address of a name. Loaders may come, go, freeze or lag at any time. What one fails to
/// deliver is asked of another, and if none is left the client waits and logs warnings.
[[nodiscard]] std::unique_ptr<batch::BatchSource> connect_to_loaders(
    const std::vector<std::string>& loaders, const ClientOptions& options = {});

}  // namespace tarmill::client
