#include "common/selection/selection_pass.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>

#include "common/base/parallel.h"
#include "common/base/text.h"
#include "common/selection/field_summary.h"
#include "common/selection/values_file.h"
#include "common/shards/dataset.h"
#include "common/shards/patterns.h"
#include "common/storage/location.h"

namespace tarmill::selection {
namespace {

class SelectionPass {
 public:
  SelectionPass(const FoundSource& source, const shards::ShardAccess& access,
                const shards::Needs& needs, const shards::ShardSet* open)
      : source_(source),
        names_(source.names),
        needs_(needs),
        filter_(source.spec, source.lists),
        reads_members_(std::ranges::any_of(filter_.names(), &ValueName::is_in_member)),
        access_(access.for_a_pass().for_needs(reads_members_ ? shards::Needs() : needs)),
        open_(open != nullptr && (!reads_members_ || open->lists_all_members()) ? open : nullptr),
        threads_of_shard_(
            std::max(shards::shards_in_flight(names_) / static_cast<int>(names_.shards.size()), 1)),
        builder_(needs) {}

  [[nodiscard]] NotedSelection run() && {
    shards::work_on_shards(names_, "selecting",
                           [this](std::size_t number) { return work_on(number); });
    selection_.catalogue = std::move(builder_).finish();
    if (usable_ == 0)
      shards::throw_empty({shard_at(0).get(), 1}, selection_.catalogue.skipped, needs_);
    if (const auto complaint = complaint_of_unknown_name("has")) throw UsageError("{}", *complaint);

    std::vector<Note> notes = filter_.notes();
    const std::int64_t selected = selection_.catalogue.info.samples;
    if (selected == 0) {
      std::string message =
          fmt::format("{}: the selection leaves nothing. {}", source_.name(), filter_.ranges());
      for (const Note& note : notes) {
        if (note.level == log::Level::warning) message += " Also, " + note.text;
      }
      throw UsageError("{}", message);
    }
    notes.insert(notes.begin(),
                 {.text = fmt::format("{} of {} are selected.", format_count(selected),
                                      count_of(usable_, "sample"))});
    return {.selection = std::move(selection_), .notes = std::move(notes)};
  }

 private:
  [[nodiscard]] std::shared_ptr<const shards::Shard> shard_at(std::size_t number) const {
    return open_ != nullptr ? open_->unowned(number) : shards::open_shard(names_, number, access_);
  }

  // Runs on any thread, and what it returns runs in the order of the shards.
  [[nodiscard]] std::function<void()> work_on(std::size_t number) {
    const auto shard = shard_at(number);
    const shards::SelectedShard usable(shard, needs_, access_.label_rules);
    shards::SampleSet chosen(choose(usable, stored_values(number, shard->index)));
    shards::SelectedShard selected(shard, needs_, access_.label_rules, &chosen);
    return [this, number, count = usable.size(), chosen = std::move(chosen),
            selected = std::move(selected)]() mutable {
      builder_.add(selected);
      selection_.chosen.push_back(std::move(chosen));
      selection_.versions.push_back(selected.shard().version);
      if (std::exchange(usable_, usable_ + count) == 0 && count > 0) begin_with(number);
    };
  }

  // A misspelt name is certain only at the end of the pass, which may be hours away.
  void begin_with(std::size_t first_usable) {
    constexpr std::size_t kLongPass = 256;
    first_usable_ = first_usable;
    if (names_.shards.size() < kLongPass) return;
    if (const auto complaint = complaint_of_unknown_name("so far has"))
      log::warning("{}", *complaint);
  }

  [[nodiscard]] std::optional<std::string> complaint_of_unknown_name(std::string_view has) const {
    const ValueName* const name = filter_.unknown_name();
    if (name == nullptr) return std::nullopt;
    const auto shard = shards::open_shard(names_, first_usable_, access_.for_needs({}));
    return fmt::format("{}: no sample {} {}. {}", source_.name(), has, printable(name->text()),
                       names_and_ranges(*shard, names_.classes));
  }

  [[nodiscard]] Columns stored_values(std::size_t number, const shards::ShardIndex& index) {
    if (!reads_members_) return {};
    const std::string& shard = names_.shards[number];
    Columns stored = find_stored_values(shard, index, filter_.names(), access_);
    std::set<std::string> lacking;
    for (const ValueName& name : filter_.names()) {
      if (name.is_in_member() && !stored.contains(name.text())) lacking.insert(name.text());
    }
    if (!lacking.empty() && !storage::is_local(shard) && !has_advised_.test_and_set()) {
      log::info(
          "{}: reading a member of every sample. So that a new selection fetches no shard, run "
          "shardtool index --values {} where they are near.",
          source_.name(), fmt::join(lacking, ","));
    }
    return stored;
  }

  // The values of a few samples are held at a time, and a lone remote shard still has many reads in
  // flight.
  [[nodiscard]] std::vector<bool> choose(const shards::SelectedShard& usable,
                                         const Columns& stored) {
    constexpr std::int64_t kChunk = 256;
    std::vector<std::vector<bool>> chunks(
        static_cast<std::size_t>((usable.size() + kChunk - 1) / kChunk));
    for_each_in_parallel(chunks.size(), threads_of_shard_, [&](std::size_t chunk) {
      if (access_.storage.stop.stop_requested()) throw Cancelled();
      const std::int64_t first = static_cast<std::int64_t>(chunk) * kChunk;
      std::vector<std::size_t> samples;
      for (std::int64_t number = first; number < std::min(first + kChunk, usable.size()); ++number)
        samples.push_back(usable.index_of(number));
      chunks[chunk] = filter_.apply(read_values(usable.shard(), samples, filter_.names(),
                                                names_.classes, stored, access_.storage.stop));
    });
    std::vector<bool> chosen;
    for (const std::vector<bool>& chunk : chunks)
      chosen.insert(chosen.end(), chunk.begin(), chunk.end());
    return chosen;
  }

  const FoundSource& source_;
  const shards::ShardNames& names_;
  const shards::Needs& needs_;
  Filter filter_;
  const bool reads_members_;
  const shards::ShardAccess access_;
  const shards::ShardSet* const open_;
  const int threads_of_shard_;
  std::atomic_flag has_advised_;

  // These change only in the order of the shards.
  shards::CatalogueBuilder builder_;
  shards::Selection selection_;
  std::int64_t usable_ = 0;
  std::size_t first_usable_ = 0;  // The first shard with a usable sample.
};

}  // namespace

FoundSource::FoundSource(Source given, shards::ShardNames found,
                         const storage::StorageOptions& storage)
    : spec(std::move(given)), names(std::move(found)), lists(spec, storage) {}

std::string FoundSource::name() const {
  return shards::pattern_without_secrets(spec.shards.front()) +
         (spec.shards.size() > 1 ? " and others" : "");
}

NotedSelection work_out_selection(const FoundSource& source, const shards::ShardAccess& access,
                                  const shards::Needs& needs, const shards::ShardSet* open) {
  return SelectionPass(source, access, needs, open).run();
}

}  // namespace tarmill::selection
