#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/shards/index.h"

namespace tarmill::shards {

/// Which labelled images are recognised. Rules 2 also take `class`, `output.cls`, labels that are
/// not bare digits, JSON that holds `NaN`, a manifest's `alt_label`, and PPM and PGM images. A run
/// that began under rules 1 needs them to keep its samples.
enum class LabelRules : std::uint8_t { first = 1, second = 2 };

/// What some outputs read of each sample, which decides the samples that are usable.
struct Needs {
  std::vector<FieldChoice> required;  // Sorted, and with no repeats, as is `optional`.
  std::vector<FieldChoice> optional;
  bool label = false;  // Whether the index must have a label for the sample.

  bool operator==(const Needs&) const = default;

  /// An image and a label, which are the default outputs, and all that a narrow index can serve.
  [[nodiscard]] static Needs labelled_images() { return {.required = {{}}, .label = true}; }

  void add(const FieldChoice& choice, bool is_required);
};

/// Why a sample is skipped, such as `no_label` or `no_txt`; empty if it is usable.
[[nodiscard]] std::optional<std::string> why_unusable(const ShardIndex& index, std::size_t sample,
                                                      const Needs& needs, LabelRules rules);

[[nodiscard]] bool has_labelled_image(const ShardIndex& index);

/// Throws `DataError` if a key names several samples, of which one has what is needed and another
/// does not, since that may be one sample whose members are apart.
void require_whole_samples(const std::string& shard, const ShardIndex& index, const Needs& needs);

/// The narrow form of `index`, which takes less memory.
[[nodiscard]] ShardIndex narrowed(const ShardIndex& index, LabelRules rules);

/// Whether both indexes list the same samples at the same offsets, as far as the narrower goes.
/// Checksums are compared only if both have them.
[[nodiscard]] bool indexes_agree(const ShardIndex& a, const ShardIndex& b);

}  // namespace tarmill::shards
