#include "common/base/hash.h"
#include "loader/outputs/augmented_image.h"
#include "loader/outputs/mixing_partner.h"
#include "loader/outputs/pixel_block.h"
#include "loader/outputs/reinforcement.h"

namespace tarmill::loader::outputs {
namespace {

// How many of a reinforcement member's first bytes are read. A small member is read whole, so that
// its checksum can be checked and one read serves a run of neighbours.
std::size_t member_head_bytes(const reinforcement::MemberFormat& format) {
  constexpr std::size_t kMaxWholeMember = 32 << 10;
  return format.member_bytes() <= kMaxWholeMember ? format.member_bytes()
                                                  : reinforcement::MemberFormat::kHeaderBytes;
}

/// The stored view that a position replays, if any.
class PickedView {
 public:
  PickedView(const reinforcement::SetMixture& sets, const read::SampleStream& stream,
             const read::EncodedSample& sample)
      : number_(sample.number),
        pick_(sets.pick(RngKey(stream.job().seed, RngPurpose::replay)
                            .fork(sample.position / stream.dataset().size())
                            .fork(sample.number),
                        stream.job().sets.chance)) {}

  /// Requires a view.
  [[nodiscard]] const augment::Chain& chain() const { return pick_.set->chain().chain(); }

  void want(read::EncodedSample& sample) const {
    if (pick_.set == nullptr) return;
    for (const read::Location& location : {head(), record()})
      sample.want({.location = location, .number = number_});
  }

  /// Empty if no view was picked, or it is void. Throws `DataError` if it is damaged.
  [[nodiscard]] std::optional<reinforcement::Replay> read(const read::EncodedSample& sample) const {
    if (pick_.set == nullptr) return std::nullopt;
    const reinforcement::Replay stored = naming_the_member([&] {
      const shards::MemberRecord& member = *pick_.set->member(number_).find();
      const ByteView bytes = sample.bytes_at(head());
      if (member.checksum != 0 && bytes.size() == member.size &&
          hash_bytes(bytes) != member.checksum)
        throw DataError("its bytes do not match the checksum in the index");
      return pick_.set->format().read(bytes, sample.bytes_at(record()));
    });
    return stored.view.is_void ? std::nullopt : std::optional(stored);
  }

  /// Restores `choices`, for an image that must have the size `made_for` if that is given.
  [[nodiscard]] View::Choose restorer(const augment::Choices& choices,
                                      std::optional<image::Size> made_for = {}) const {
    return [*this, &choices, made_for](image::Size size, augment::Chain::SampledParams& sampled) {
      naming_the_member([&] {
        if (const image::Size expected = made_for.value_or(size); size != expected) {
          throw DataError("it was made for an image of {}x{}, and this one is {}x{}",
                          expected.width, expected.height, size.width, size.height);
        }
        chain().restore(size, choices, sampled);
      });
    };
  }

 private:
  template <class Work>
  [[nodiscard]] auto naming_the_member(const Work& work) const -> decltype(work()) {
    try {
      return work();
    } catch (const DataError& error) {
      reinforcement::throw_damaged_member(pick_.set->member(number_), error.what());
    }
  }

  [[nodiscard]] read::Location within_member(std::size_t offset, std::size_t size) const {
    const shards::SampleRef member = pick_.set->member(number_);
    return {.object = member.shard->object.get(),
            .offset = member.find()->offset + offset,
            .size = static_cast<std::uint32_t>(size)};
  }
  [[nodiscard]] read::Location head() const {
    return within_member(0, member_head_bytes(pick_.set->format()));
  }
  [[nodiscard]] read::Location record() const {
    const reinforcement::MemberFormat& format = pick_.set->format();
    return within_member(format.offset_of(pick_.view), format.record_bytes());
  }

  std::int64_t number_;
  reinforcement::SetMixture::Pick pick_;
};

class ReplayColumn final : public Column {
 public:
  ReplayColumn(const reinforcement::SetMixture& sets, const AugmentedImage& image,
               const BatchContext& context)
      : sets_(sets),
        image_(image),
        stream_(context.stream),
        progress_(context.progress()),
        top_(static_cast<std::size_t>(sets.top())),
        pixels_(std::string(batch::Batch::kImages), {}, context.rows.size(), sets.size()),
        views_(context.rows.size()),
        classes_(views_.size() * top_),
        shares_(classes_.size()) {}

  PixelBlock* pixels() override { return &pixels_; }

  // A sample with no stored view gets the job's stages, and its label as its target.
  void fill(Row& row, ViewRenderer& renderer) override {
    const auto classes = std::span(classes_).subspan(row.index * top_, top_);
    const auto shares = std::span(shares_).subspan(row.index * top_, top_);
    View view = image_.view(stream_, progress_, row, 0, pixels_.at(row.index));
    const PickedView picked(sets_, stream_, *row.encoded);
    if (const auto stored = picked.read(*row.encoded)) {
      reinforcement::read_target(stored->target, classes, shares);
      views_[row.index] = stored->view;
      view.choose = picked.restorer(views_[row.index].own, stored->source);
      view.target = target(picked, row);
    } else {
      classes.front() = row.sample().label();
      shares.front() = 1;
    }
    renderer.add(std::move(view));
  }

  void complete(Row& row, ViewRenderer& renderer) override {
    const reinforcement::StoredView& view = views_[row.index];
    if (!view.is_mixed()) return;
    const PickedView picked(sets_, stream_, *row.encoded);
    mix_in_partner(stream_.dataset(), view, row, target(picked, row),
                   picked.restorer(view.partners), renderer);
  }

  void finish(std::span<const Row> rows, batch::Batch& batch) override {
    pixels_.finish(rows, batch);
    batch.fields.emplace(batch::Batch::kTargetClasses,
                         Array::table(DType::i64, std::move(classes_), rows.size()));
    batch.fields.emplace(batch::Batch::kTargetShares,
                         Array::table(DType::f32, std::move(shares_), rows.size()));
  }

 private:
  [[nodiscard]] View::Target target(const PickedView& picked, const Row& row) const {
    return {
        .chain = &picked.chain(), .pixels = pixels_.at(row.index), .setting = "the set's stages"};
  }

  const reinforcement::SetMixture& sets_;
  const AugmentedImage& image_;
  const read::SampleStream& stream_;
  augment::TrainingProgress progress_;
  std::size_t top_;
  PixelBlock pixels_;
  std::vector<reinforcement::StoredView> views_;
  std::vector<std::int64_t> classes_;
  std::vector<float> shares_;
};

class ReplayOutput final : public Output {
 public:
  ReplayOutput(const batch::Job& job, std::shared_ptr<const reinforcement::SetMixture> sets)
      : Output(default_image_description()), sets_(std::move(sets)), image_(job) {
    if (image_.chain().sizes() != std::vector{sets_->size()})
      throw UsageError("the job's stages do not give the size of the stored views.");
  }

  void locate(const read::SampleStream& stream, read::EncodedSample& sample) const override {
    image_.member(sample).want_as_image(sample);
    PickedView(*sets_, stream, sample).want(sample);
  }

  void locate_rest(const read::SampleStream& stream, read::EncodedSample& sample) const override {
    if (!sets_->has_mixing()) return;
    try {
      if (const auto stored = PickedView(*sets_, stream, sample).read(sample))
        want_partner(stream.dataset(), stored->view, sample);
    } catch (const DataError&) {
      return;  // Filling the row will meet the error again, and report it.
    }
  }

  [[nodiscard]] std::size_t further_stored_bytes(const shards::Dataset& dataset) const override {
    std::size_t member = 0;
    for (const reinforcement::ReinforcementSet& set : sets_->sets())
      member = std::max(member, member_head_bytes(set.format()));
    return member + (sets_->has_mixing() ? dataset.mean_needed_bytes() : 0);
  }

  [[nodiscard]] std::size_t output_bytes(const read::SampleStream& /*stream*/,
                                         std::int64_t /*first*/) const override {
    return sets_->size().bytes();
  }

  [[nodiscard]] std::unique_ptr<Column> start(const BatchContext& context) const override {
    return std::make_unique<ReplayColumn>(*sets_, image_, context);
  }

 private:
  std::shared_ptr<const reinforcement::SetMixture> sets_;
  AugmentedImage image_;
};

}  // namespace

std::unique_ptr<Output> make_replay_output(const batch::Job& job,
                                           std::shared_ptr<const reinforcement::SetMixture> sets) {
  return std::make_unique<ReplayOutput>(job, std::move(sets));
}

}  // namespace tarmill::loader::outputs
