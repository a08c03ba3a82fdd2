#include "loader/outputs/mixing_partner.h"
#include "loader/outputs/pixel_block.h"
#include "loader/outputs/reinforcement.h"

namespace tarmill::loader::outputs {
namespace {

enum class Role : std::uint8_t { own = 0, partner = 1, mixing = 2 };

RngKey view_key(const batch::Job& job, const read::EncodedSample& sample, Role role) {
  return RngKey(job.seed, RngPurpose::reinforce)
      .fork(sample.number)
      .fork(sample.position % job.views.count)
      .fork(static_cast<std::int64_t>(role));
}

reinforcement::StoredView draw_mixing(const reinforcement::ViewChain& chain,
                                      const read::SampleStream& stream,
                                      const read::EncodedSample& sample) {
  const auto [first, end] =
      stream.job().views.partners_from_any_shard
          ? shards::Dataset::Range{.end = stream.dataset().size()}
          : stream.dataset().numbers_in(stream.dataset().shard_of(sample.number));
  return chain.draw_mixing(view_key(stream.job(), sample, Role::mixing), sample.number, first, end);
}

class NewViewsColumn final : public Column {
 public:
  NewViewsColumn(const reinforcement::ViewChain& chain, const BatchContext& context)
      : chain_(chain),
        stream_(context.stream),
        pixels_(std::string(batch::Batch::kImages), {}, context.rows.size(), chain.size()),
        made_(context.rows.size()) {}

  PixelBlock* pixels() override { return &pixels_; }

  void fill(Row& row, ViewRenderer& renderer) override {
    reinforcement::Replay& made = made_[row.index];
    made.view = draw_mixing(chain_, stream_, *row.encoded);
    const RngKey key = view_key(stream_.job(), *row.encoded, Role::own);
    renderer.add({.source = StoredMember::required(*row.encoded),
                  .encoded = row.encoded,
                  .outcome = &row.outcome,
                  .choose =
                      [this, &made, key](image::Size size, auto& sampled) {
                        made.source = size;
                        made.view.own = chain_.draw(size, key, sampled);
                      },
                  .target = target(row)});
  }

  void complete(Row& row, ViewRenderer& renderer) override {
    reinforcement::StoredView& view = made_[row.index].view;
    const RngKey key = view_key(stream_.job(), *row.encoded, Role::partner);
    const auto choose = [&](image::Size size, auto& sampled) {
      view.partners = chain_.draw(size, key, sampled);
    };
    try {
      mix_in_partner(stream_.dataset(), view, row, target(row), choose, renderer);
    } catch (const image::BadImage&) {
      view = {.is_void = true};  // The bad partner is reported when its own views are made.
    }
  }

  void finish(std::span<const Row> rows, batch::Batch& batch) override {
    ByteWriter records;
    ByteWriter keys;
    std::vector<std::int64_t> sources;
    for (const Row& row : rows) {
      const reinforcement::Replay made = row.outcome.is_good()
                                             ? made_[row.index]
                                             : reinforcement::Replay{.view = {.is_void = true}};
      chain_.layout().write(made.view, records);
      keys.put_text(row.sample().key());
      sources.insert(sources.end(), {made.source.height, made.source.width});
    }
    pixels_.finish(rows, batch);
    batch.fields.emplace(batch::Batch::kViews,
                         Array::table(DType::u8, std::move(records).take(), rows.size()));
    batch.fields.emplace(batch::Batch::kSourceSizes,
                         Array::table(DType::i64, std::move(sources), rows.size()));
    batch.fields.emplace(batch::Batch::kKeys, Array::holding(DType::u8, std::move(keys).take()));
  }

 private:
  [[nodiscard]] View::Target target(const Row& row) const {
    return {.chain = &chain_.chain(),
            .pixels = pixels_.at(row.index),
            .setting = "the set's stages",
            .decodes_all = true};
  }

  const reinforcement::ViewChain& chain_;
  const read::SampleStream& stream_;
  PixelBlock pixels_;
  std::vector<reinforcement::Replay> made_;
};

class NewViewsOutput final : public Output {
 public:
  explicit NewViewsOutput(batch::Job job)
      : Output(default_image_description()),
        chain_(recipe::Setting(job.stages, "stages"), recipe::Setting(job.views.mix, "mix")) {}

  void locate(const read::SampleStream& /*stream*/, read::EncodedSample& sample) const override {
    StoredMember::required(sample).want_as_image(sample);
  }

  void locate_rest(const read::SampleStream& stream, read::EncodedSample& sample) const override {
    want_partner(stream.dataset(), draw_mixing(chain_, stream, sample), sample);
  }

  [[nodiscard]] std::size_t further_stored_bytes(const shards::Dataset& dataset) const override {
    return chain_.layout().has_mixing ? dataset.mean_needed_bytes() : 0;
  }

  [[nodiscard]] std::size_t output_bytes(const read::SampleStream& /*stream*/,
                                         std::int64_t /*first*/) const override {
    return chain_.size().bytes();
  }

  [[nodiscard]] std::unique_ptr<Column> start(const BatchContext& context) const override {
    return std::make_unique<NewViewsColumn>(chain_, context);
  }

 private:
  reinforcement::ViewChain chain_;
};

}  // namespace

std::unique_ptr<Output> make_new_views_output(const batch::Job& job) {
  return std::make_unique<NewViewsOutput>(job);
}

}  // namespace tarmill::loader::outputs
