#pragma once

#include <vector>

#include "common/base/json.h"
#include "loader/outputs/output.h"

namespace tarmill::loader::commands {

/// One output of a batch, read back sample by sample. The batch must outlive this.
class OutputValues {
 public:
  OutputValues(const batch::Batch& batch, outputs::Output::Description output);

  [[nodiscard]] const outputs::Output::Description& output() const { return output_; }

  /// The views of a sample; none unless the output is of images.
  [[nodiscard]] std::vector<image::ConstImageView> images(std::size_t row) const;
  /// A sample's item; empty unless the output is a list, and has one for the sample.
  [[nodiscard]] std::optional<ByteView> item(std::size_t row) const {
    return items_.empty() ? std::nullopt : items_[row];
  }
  /// A sample's value, or for bytes and arrays their size. Null for images, and for a default that
  /// the client supplies.
  [[nodiscard]] Json json(std::size_t row) const;

 private:
  [[nodiscard]] Json numbers(std::size_t row) const;
  [[nodiscard]] std::size_t views() const;

  outputs::Output::Description output_;
  const Array& field_;
  std::size_t count_;
  std::vector<std::optional<ByteView>> items_;
};

}  // namespace tarmill::loader::commands
