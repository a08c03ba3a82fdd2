#include "loader/outputs/list_output.h"

#include "common/base/text.h"

namespace tarmill::loader::outputs {

void ListColumn::fill(Row& row, ViewRenderer& renderer) {
  std::optional<Bytes>& item = items_[row.index];
  if (item) bytes_ -= std::exchange(item, {}).value_or(Bytes()).size();
  item = read_(row, renderer.workspace());
  // The index cannot tell how large gzipped members are.
  const std::size_t held = bytes_ += item ? item->size() : 0;
  if (!item || held <= memory_) return;
  item.reset();
  throw UsageError(
      "with it, the batch's '{}' does not fit in the {} that the loader has for batches. Lower "
      "batch.micro, or raise the loader's --memory",
      output_.name, format_bytes(memory_));
}

void ListColumn::finish(std::span<const Row> rows, batch::Batch& batch) {
  for (const Row& row : rows) {
    if (!row.outcome.is_good()) items_[row.index].reset();
  }
  batch::add_list(batch, output_.field, std::exchange(items_, {}));
}

ListColumn::Read ListOutput::reader() const {
  return [this](const Row& row, Workspace& workspace) {
    auto item = source_.read(row, workspace, [this](ByteView content, std::string_view field) {
      return item_from(content, field);
    });
    return item ? std::move(item) : default_item();
  };
}

}  // namespace tarmill::loader::outputs
