#pragma once

#include <span>

#include "trainer/checkpoint/checkpoint.h"
#include "trainer/mirror/manifest.h"

/// Reading the files that a manifest names. A file that a live writer has since removed is
/// `NotFound`.
namespace tarmill::trainer::mirror {

/// The text of `pieces`, one after the other.
[[nodiscard]] std::string download_text(const Mirror& mirror, std::span<const StoredFile> pieces,
                                        const std::stop_token& stop);

/// Copies the newest of `candidates` that is whole into `file`, and returns its progress. Warns of
/// each newer one that is damaged, and returns nothing if all are.
[[nodiscard]] std::optional<checkpoint::Progress> download_checkpoint(
    const Mirror& mirror, std::span<const StoredCheckpoint> candidates, const File& file,
    const std::stop_token& stop);

[[noreturn]] void throw_all_damaged(const Mirror& mirror);

}  // namespace tarmill::trainer::mirror
