#pragma once

#include <atomic>
#include <functional>

#include "loader/outputs/kinds.h"
#include "loader/outputs/member_source.h"

namespace tarmill::loader::outputs {

/// One item of any size for each sample.
class ListColumn : public Column {
 public:
  /// Returns a row's item; empty for the output's default.
  using Read = std::function<std::optional<Bytes>(const Row&, Workspace&)>;

  ListColumn(const Output::Description& output, const BatchContext& context, Read read)
      : output_(output),
        memory_(context.memory),
        read_(std::move(read)),
        items_(context.rows.size()) {}

  void fill(Row& row, ViewRenderer& renderer) override;
  void finish(std::span<const Row> rows, batch::Batch& batch) override;

 protected:
  [[nodiscard]] const Output::Description& output() const { return output_; }
  [[nodiscard]] const std::optional<Bytes>& item(const Row& row) const { return items_[row.index]; }

 private:
  const Output::Description& output_;
  const std::size_t memory_;
  Read read_;
  std::vector<std::optional<Bytes>> items_;
  std::atomic<std::size_t> bytes_ = 0;  // The size of all items.
};

/// The base of outputs that make a list's items from a member.
class ListOutput : public Output {
 public:
  ListOutput(Description description, MemberSource source)
      : Output(std::move(description)), source_(std::move(source)) {}

  void add_needs(shards::Needs& needs) const final { source_.add_needs(needs); }
  void locate(const read::SampleStream& /*stream*/, read::EncodedSample& sample) const final {
    source_.locate(sample);
  }
  // An item is held twice while the items are joined.
  [[nodiscard]] std::size_t output_bytes(const read::SampleStream& stream,
                                         std::int64_t /*first*/) const final {
    return 2 * usual_size(stream.dataset(), source_.choice());
  }

  [[nodiscard]] std::unique_ptr<Column> start(const BatchContext& context) const override {
    return std::make_unique<ListColumn>(description(), context, reader());
  }

 protected:
  [[nodiscard]] const MemberSource& source() const { return source_; }
  [[nodiscard]] ListColumn::Read reader() const;

 private:
  /// Makes the item, as `MemberSource::read` describes it.
  [[nodiscard]] virtual std::optional<Bytes> item_from(ByteView content,
                                                       std::string_view field) const = 0;
  /// The item that stands for the default. If it is empty, the client supplies the default.
  [[nodiscard]] virtual std::optional<Bytes> default_item() const { return std::nullopt; }

  MemberSource source_;
};

[[nodiscard]] inline Bytes copy_of(ByteView bytes) { return {bytes.begin(), bytes.end()}; }

}  // namespace tarmill::loader::outputs
