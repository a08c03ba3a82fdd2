#include "trainer/mirror/folder_sync.h"

#include "common/base/hash.h"
#include "common/recipe/recipe.h"
#include "trainer/metrics/event_reader.h"
#include "trainer/mirror/download.h"
#include "trainer/mirror/event_merge.h"

namespace tarmill::trainer::mirror {
namespace {

std::uint64_t total_size(std::span<const StoredFile> pieces) {
  std::uint64_t size = 0;
  for (const StoredFile& piece : pieces) size += piece.size;
  return size;
}

std::vector<std::int64_t> samples_of(const std::vector<StoredCheckpoint>& checkpoints) {
  std::vector<std::int64_t> samples(checkpoints.size());
  std::ranges::transform(checkpoints, samples.begin(), &StoredCheckpoint::samples);
  return samples;
}

// The run's writer may prune a checkpoint at any time. Once it is open, it stays readable.
std::optional<File> open_if_present(const Path& path) {
  try {
    return File::for_reading(path);
  } catch (const IoError&) {
    if (is_absent(path)) return std::nullopt;
    throw;
  }
}

}  // namespace

FolderSync::FolderSync(std::unique_ptr<MirrorWriter> writer, Path run, ChangeFolder change_folder)
    : writer_(std::move(writer)),
      run_(std::move(run)),
      change_folder_(std::move(change_folder)),
      checkpoints_(run_),
      own_events_from_(events_size()) {}

void FolderSync::adopt_events(const std::stop_token& stop) {
  std::vector<StoredFile>& pieces = writer_->draft().events;
  if (count_pieces_in_folder(0) < pieces.size()) {
    const std::string mirrored = download_text(writer_->mirror(), pieces, stop);
    change_folder_([&] {
      const std::string local = read_events(0, events_size());
      write_atomically(metrics::events_in(run_),
                       bytes_of(merge_events(mirrored, local, own_events_from_)));
    });
    pieces.resize(count_pieces_in_folder(0));  // A damaged piece is uploaded again.
  }
  own_events_from_ = 0;
}

void FolderSync::upload(const RunFacts& facts, const std::stop_token& hurry,
                        const std::stop_token& stop) {
  Manifest& draft = writer_->draft();
  draft.run = facts.lineage.run;
  draft.start = facts.lineage.last_start();
  if (!writer_->is_committed()) uploaded_.reset();
  writer_->commit(stop);  // A mirror's first manifest comes before its first file.
  // The folder's log may have been deleted, or replaced.
  const std::size_t pieces = draft.events.size();
  if (pieces > 0 && count_pieces_in_folder(pieces - 1) < pieces) adopt_events(stop);

  // A mirrored checkpoint has the events before it, and a `finish` event has its checkpoint.
  Listing present;
  std::uint64_t events_end = 0;
  do {
    present = look_at_checkpoints();
    events_end = events_size();
  } while (present != look_at_checkpoints());

  const auto has_newer = [&] { return look_at_checkpoints().newest != present.newest; };
  const auto is_outdated = [&] { return hurry.stop_requested() && has_newer(); };
  std::vector<std::int64_t> left;
  if (present != uploaded_) left = present.samples;
  do {
    if (!left.empty()) {
      // Once a newer checkpoint waits, only the best and the kept ones go before it.
      if (!would_be_pruned(left.back(), has_newer() ? 1 : facts.keep))
        upload_checkpoint(left.back(), facts, is_outdated, stop);
      left.pop_back();
      prune(facts);
    }
    upload_events(events_end, stop);
    upload_recipe(stop);
    writer_->commit(stop);
    if (!writer_->is_committed()) {
      throw IoError("{}: some of its files have been removed, and will be uploaded again.",
                    writer_->mirror().name());
    }
  } while (!left.empty());
  uploaded_ = present;
}

void FolderSync::upload_events_alone(const std::stop_token& stop) {
  const std::size_t pieces = writer_->draft().events.size();
  if (pieces == 0 || count_pieces_in_folder(0) < pieces) return;
  upload_events(events_size(), stop);
  writer_->commit(stop);
}

FolderSync::Listing FolderSync::look_at_checkpoints() const {
  Listing listing{.samples = checkpoints_.list()};
  if (listing.samples.empty()) return listing;
  if (const auto newest = open_if_present(checkpoints_.path(listing.samples.back())))
    listing.newest = newest->status();
  return listing;
}

std::uint64_t FolderSync::events_size() const {
  const auto events = open_if_present(metrics::events_in(run_));
  return events ? events->status().size : 0;
}

// The text is shorter if the log ends before `end`.
std::string FolderSync::read_events(std::uint64_t start, std::uint64_t end) const {
  const auto events = open_if_present(metrics::events_in(run_));
  if (!events) return "";
  Bytes bytes(std::min(end, std::max(start, events->status().size)) - start);
  return std::string(text_of(events->read_up_to(start, bytes)));
}

// How many of the mirror's pieces the folder's log begins with. It trusts those before `first`.
std::size_t FolderSync::count_pieces_in_folder(std::size_t first) const {
  const std::span<const StoredFile> pieces = writer_->draft().events;
  std::size_t count = first;
  for (std::uint64_t start = total_size(pieces.first(first)); count < pieces.size(); ++count) {
    const std::uint64_t end = start + pieces[count].size;
    if (hash_bytes(bytes_of(read_events(start, end))) != pieces[count].hash) break;
    start = end;
  }
  return count;
}

void FolderSync::upload_checkpoint(std::int64_t samples, const RunFacts& facts,
                                   const std::function<bool()>& is_outdated,
                                   const std::stop_token& stop) {
  const auto file = open_if_present(checkpoints_.path(samples));
  auto header = file ? checkpoint::peek_at_checkpoint(*file) : std::nullopt;
  if (!file || !header) return;
  // A folder that has led before may hold checkpoints of a branch that the run has left.
  const std::uint64_t start = header->progress.lineage.last_start();
  if (!facts.lineage.passes_through(start, samples)) return;

  std::vector<StoredCheckpoint>& stored = writer_->draft().checkpoints;
  const auto is_same = [&](const StoredCheckpoint& other) {
    return other.file.hash == header->hash;
  };
  if (std::ranges::none_of(stored, is_same)) {
    writer_->lease().check(stop);  // Only to spare a long upload that nobody would read.
    const std::uint64_t size = file->status().size;
    const auto read = [&](std::uint64_t offset, std::span<std::uint8_t> into) {
      if (offset < size / 2 && is_outdated()) throw Cancelled();
      file->read_at(offset, into);
    };
    const StoredFile sent = writer_->upload(file->path().filename().native(),
                                            {.size = size, .read = read}, header->hash, stop);
    std::erase_if(stored, [&](const auto& other) { return other.samples == samples; });
    stored.insert(std::ranges::upper_bound(stored, samples, {}, &StoredCheckpoint::samples),
                  {.file = sent,
                   .samples = samples,
                   .seconds = header->progress.task_schedule.seconds,
                   .start = start});
  }
  // Another branch's checkpoints go only now, when the mirror has one of ours.
  std::erase_if(stored, [&](const StoredCheckpoint& other) {
    return !facts.lineage.passes_through(other.start, other.samples);
  });
  if (samples == stored.back().samples) newest_ = std::move(header->progress);
}

bool FolderSync::would_be_pruned(std::int64_t samples, int keep) const {
  std::vector<std::int64_t> all = samples_of(writer_->draft().checkpoints);
  if (!newest_ || std::ranges::binary_search(all, samples)) return false;
  all.insert(std::ranges::upper_bound(all, samples), samples);
  return newest_->task_schedule.samples == all.back() &&
         std::ranges::binary_search(checkpoint::surplus_checkpoints(all, keep, *newest_), samples);
}

// Only the newest checkpoint knows which others are the best, or are to be kept.
void FolderSync::prune(const RunFacts& facts) {
  Manifest& draft = writer_->draft();
  const std::vector<std::int64_t> present = samples_of(draft.checkpoints);
  if (!newest_ || present.empty() || newest_->task_schedule.samples != present.back()) return;
  draft.best = checkpoint::best_checkpoint(present, *newest_).value_or(-1);
  const auto surplus = checkpoint::surplus_checkpoints(present, facts.keep, *newest_);
  std::erase_if(draft.checkpoints, [&](const StoredCheckpoint& stored) {
    return std::ranges::binary_search(surplus, stored.samples);
  });
}

// A new piece takes in each last piece that is at most twice its size. So a log of n bytes has
// about log n pieces, and each byte is sent about log n times.
void FolderSync::upload_events(std::uint64_t end, const std::stop_token& stop) {
  std::vector<StoredFile>& pieces = writer_->draft().events;
  std::uint64_t start = total_size(pieces);
  if (end <= start) return;
  std::size_t kept = pieces.size();
  while (kept > 0 && pieces[kept - 1].size <= 2 * (end - start)) start -= pieces[--kept].size;
  std::string text = read_events(start, end);
  text.resize(text.rfind('\n') + 1);  // The last line may be half written.
  if (start + text.size() <= total_size(pieces)) return;
  const StoredFile piece = writer_->upload("events.jsonl", text, stop);
  pieces.resize(kept);
  pieces.push_back(piece);
}

void FolderSync::upload_recipe(const std::stop_token& stop) {
  const auto file = open_if_present(run_ / recipe::kSavedRecipeName);
  if (!file) return;
  const Bytes text = file->read_all(recipe::kMaxRecipeBytes);
  std::optional<StoredFile>& stored = writer_->draft().recipe;
  if (!stored || stored->hash != hash_bytes(text))
    stored = writer_->upload(recipe::kSavedRecipeName, text_of(text), stop);
}

}  // namespace tarmill::trainer::mirror
