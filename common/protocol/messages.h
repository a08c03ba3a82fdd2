#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/base/bytes.h"
#include "common/base/thread_times.h"
#include "common/batch/batch.h"
#include "common/batch/batch_plan.h"
#include "common/batch/stage_times.h"
#include "common/protocol/shared_memory.h"
#include "common/shards/dataset_info.h"
#include "common/shards/split.h"

/// The messages between a client and a loader, as bytes. docs/protocol.md describes each one.
/// Decoding throws `DataError` on anything malformed, and trusts no size.
namespace tarmill::protocol {

inline constexpr std::uint16_t kVersion = 1;
inline constexpr std::size_t kMaxRequestBytes = 65'536;

struct Describe {
  shards::Split split = shards::Split::train;
  std::string outputs;  // As JSON. Empty for an image and a label.
};

struct Fetch {
  batch::BatchRequest micro_batch;
  std::string job;               // From `encode_job`.
  std::optional<ShmHandle> shm;  // Only for a loader in the client's shared-memory domain.
};

struct Ping {};

/// Asks for a `Profile`, which costs the loader more than a pong.
struct AskProfile {};

struct Request {
  std::uint64_t id = 0;
  std::variant<Describe, Fetch, Ping, AskProfile> body;
};

struct Description {
  std::optional<shards::DatasetInfo> dataset;  // Empty if the loader has no such split.
};

/// What a loader has sent since it started.
struct Served {
  std::int64_t samples = 0;
  std::int64_t bad_samples = 0;
  std::int64_t errors = 0;
};

struct Pong {
  std::uint64_t instance = 0;  // A random id. It changes on a restart, which loses open requests.
  /// The fingerprints of the labelled images. 0 for a split that the loader lacks, or opened for
  /// other outputs.
  shards::PerSplit<std::uint64_t> fingerprints;
  std::uint64_t shm_domain = 0;  // The loader's `own_shm_domain()`.
  batch::StageTimes stage_times;
  Served served;
  /// Each split's `shards_signature`. 0 if the loader lacks the split, or is too old for outputs.
  shards::PerSplit<std::uint64_t> signatures;
};

/// What a loader has done since it started.
struct Profile {
  std::int64_t samples = 0;
  std::int64_t decoded_images = 0;
  std::int64_t progressive_images = 0;
  ThreadTimes threads;  // Without those that decode, of which a larger machine has more.
};

struct ErrorReply {
  ExitStatus status = ExitStatus::failed;
  std::string message;
};

struct Reply {
  std::uint64_t id = 0;
  std::variant<Description, batch::Batch, Pong, Profile, ErrorReply> body;
};

/// One part of a multipart message. Only `bytes` and `owner` matter.
using Frame = Array;

[[nodiscard]] Bytes encode_request(const Request& request);
[[nodiscard]] Request decode_request(ByteView frame);

/// The id of a message of any version, so that even an error reply can echo it; 0 if it has none.
[[nodiscard]] std::uint64_t id_of(ByteView frame);

/// Returns the header frame, then one frame for each field of a batch, sharing the field's memory.
[[nodiscard]] std::vector<Frame> encode_reply(const Reply& reply);
/// The fields of images whose frames are empty are taken from `shm_pixels`, one after another.
[[nodiscard]] Reply decode_reply(const std::vector<Frame>& frames, const Frame& shm_pixels = {});

}  // namespace tarmill::protocol
