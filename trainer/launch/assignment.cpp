#include "trainer/launch/assignment.h"

#include <unistd.h>

#include <array>

#include "common/base/json.h"

// The JSON library looks for a type's conversions in the type's own namespace.
namespace tarmill {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostPort, host, port)
}  // namespace tarmill

namespace tarmill::trainer::tensor {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Device, kind, index)
}  // namespace tarmill::trainer::tensor

namespace tarmill::trainer::distributed {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GroupOptions, store, store_returns, listen, order, declared,
                                   fewest, comms, device, logs_waits)
}  // namespace tarmill::trainer::distributed

namespace tarmill::trainer::loop {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PredictionRequest, top, has_features)
}  // namespace tarmill::trainer::loop

namespace tarmill::trainer::launch {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Assignment, task, recipe, outputs, from, allowed_changes,
                                   save_prefix, quantizers, breaks_down, prediction, parts, output,
                                   loaders, keys, threads, default_threads, group)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, status, message, result, may_pass)

namespace {

constexpr std::size_t kOutcomeOffset = sizeof(std::int64_t);

}  // namespace

// The encoding is CBOR, which unlike JSON can carry a path that is not UTF-8.
std::string encode_assignment(const Assignment& assignment) {
  return std::string(text_of(nlohmann::json::to_cbor(assignment)));
}

Assignment decode_assignment(std::string_view bytes) {
  return nlohmann::json::from_cbor(bytes).get<Assignment>();
}

void RankReport::set_samples(std::int64_t samples) const {
  if (pwrite(file_.descriptor(), &samples, sizeof samples, 0) < 0)
    throw_io_error(file_.path(), "write");
}

void RankReport::exit_with(const Outcome& outcome) const {
  const Bytes bytes = nlohmann::json::to_cbor(outcome);
  const bool written = pwrite(file_.descriptor(), bytes.data(), bytes.size(), kOutcomeOffset) > 0;
  _exit(static_cast<int>(written ? outcome.status : ExitStatus::failed));
}

std::int64_t RankReport::samples() const {
  std::array<std::uint8_t, kOutcomeOffset> bytes{};
  if (file_.status().size >= bytes.size()) file_.read_at(0, bytes);
  return ByteReader(bytes).get<std::int64_t>();
}

std::optional<Outcome> RankReport::outcome() const {
  const std::uint64_t size = file_.status().size;
  if (size <= kOutcomeOffset) return std::nullopt;
  Bytes bytes(size - kOutcomeOffset);
  file_.read_at(kOutcomeOffset, bytes);
  const auto json = nlohmann::json::from_cbor(bytes, /*strict=*/true, /*allow_exceptions=*/false);
  return json.is_discarded() ? std::nullopt : std::optional(json.get<Outcome>());
}

}  // namespace tarmill::trainer::launch
