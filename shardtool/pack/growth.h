#pragma once

#include <optional>

#include "shardtool/pack/packed_dataset.h"
#include "shardtool/pack/transcode.h"

namespace tarmill::shardtool::pack {

/// Gives the source's classes the labels that they have in `packed`, and new ones the next numbers.
/// Throws `DataError` if only one of the two has classes.
void join_classes(sources::Source& source, const PackedDataset& packed);

/// Leaves in `source`, whose classes have been joined, only what `packed` lacks, with splits and
/// positions that continue those of `packed`. It reads every image, and warns of those that are
/// changed or gone.
///
/// A source with no splits of its own has `val_share` held out, by default the dataset's share so
/// far. A copy of a packed image goes to the split that has the original. Throws `DataError` if
/// most packed images have another label in the source.
void keep_what_is_new(sources::Source& source, const PackedDataset& packed,
                      const TranscodeOptions& transcoding, std::optional<double> val_share,
                      RngKey key);

}  // namespace tarmill::shardtool::pack
