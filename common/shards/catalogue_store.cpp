#include "common/shards/catalogue_store.h"

#include <algorithm>
#include <utility>

#include "common/base/atomic_file.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/parallel.h"
#include "common/shards/shard_set.h"
#include "common/storage/location.h"
#include "common/storage/signed_url.h"

namespace tarmill::shards {
namespace {

/// Makes both stored catalogues of a dataset in one pass.
class PreparedCatalogues {
 public:
  void add(const std::shared_ptr<const Shard>& shard) {
    try {
      if (labelled_) labelled_->add({shard, Needs::labelled_images(), LabelRules::second});
    } catch (const DataError&) {
      labelled_.reset();  // Whoever wants these labelled images will be told what is wrong.
    }
    const SelectedShard all(shard, {}, LabelRules::second);
    all_.add(all);
    note_shapes(all);
  }

  void finish(const Fields& fields, std::vector<StoredCatalogue>& stored) && {
    const auto store = [&](StoredCatalogue one) {
      one.fields = fields.text();
      if (one.catalogue.info.samples > 0) stored.push_back(std::move(one));
    };
    if (labelled_) {
      store({.samples = StoredCatalogue::Samples::labelled_images,
             .catalogue = std::move(*labelled_).finish()});
    }
    if (shapes_.size() > kMaxShapes) return;
    store({.samples = StoredCatalogue::Samples::all,
           .shapes = std::move(shapes_),
           .all_have_labels = all_have_labels_,
           .catalogue = std::move(all_).finish()});
  }

 private:
  static constexpr std::size_t kMaxShapes = 256;

  void note_shapes(const SelectedShard& shard) {
    const ShardIndex& index = shard.shard().index;
    std::span<const MemberRecord> previous;
    for (std::int64_t number = 0; number < shard.size() && shapes_.size() <= kMaxShapes; ++number) {
      const std::size_t sample = shard.index_of(number);
      all_have_labels_ = all_have_labels_ && index.samples[sample].label >= 0;
      const auto members = index.members_of(sample);
      if (std::ranges::equal(members, std::exchange(previous, members), {}, &MemberRecord::field,
                             &MemberRecord::field)) {
        continue;
      }
      std::vector<std::string> shape;
      for (const MemberRecord& member : members) shape.push_back(index.field_of(member));
      std::ranges::sort(shape);
      shapes_.insert(std::move(shape));
    }
  }

  std::optional<CatalogueBuilder> labelled_{Needs::labelled_images()};
  CatalogueBuilder all_{{}};
  std::set<std::vector<std::string>> shapes_;
  bool all_have_labels_ = true;
};

// A remote shard's status is left empty, since it would cost a request.
std::vector<FileStatus> local_statuses(std::span<const std::string> shards) {
  std::vector<FileStatus> statuses(shards.size());
  for_each_in_parallel(shards.size(), file_threads(), [&](std::size_t i) {
    if (!storage::is_local(shards[i])) return;
    const std::string path = storage::local_path(shards[i]);
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) throw_io_error(path, "open");
    statuses[i] = FileStatus::of(status);
  });
  return statuses;
}

// A hash of all but the shards' content that decides which samples are usable.
std::uint64_t hash_of_request(const ShardNames& names, const ShardAccess& access,
                              const Needs& needs) {
  ByteWriter request;
  for (const std::string& shard : names.shards) request.put_text(storage::without_signature(shard));
  for (const auto& [shard, alt_label] : names.alt_labels) request.put_text(alt_label);
  request.put_text(access.fields.text());
  request.put<std::uint8_t>(static_cast<std::uint8_t>(access.label_rules));
  for (const FieldChoice& choice : needs.required) request.put_text(choice.fields);
  request.put<bool>(needs.label);
  request.put<bool>(needs == Needs::labelled_images());
  return hash_bytes(request.view());
}

}  // namespace

void write_catalogues(const Path& folder, std::span<const ShardNames> datasets,
                      ShardAccess access) {
  access.members = Members::all;
  std::vector<StoredCatalogue> stored;
  for (const ShardNames& names : datasets) {
    PreparedCatalogues prepared;
    visit_shards(names, access, "cataloguing",
                 [&](const std::shared_ptr<const Shard>& shard) { prepared.add(shard); });
    std::move(prepared).finish(access.fields, stored);
  }
  write_atomically(folder / kCatalogueName, encode_catalogues(stored));
}

CatalogueStore::CatalogueStore(const ShardNames& names, const ShardAccess& access,
                               const Needs& needs)
    : names_(names), access_(access), needs_(needs) {
  const std::vector<FileStatus> statuses = local_statuses(names.shards);
  newest_shard_ns_ = std::ranges::max(statuses, {}, &FileStatus::modified_ns).modified_ns;
  entry_ = {
      .kind = storage::CacheEntry::Kind::index,
      .object = hash_bytes(bytes_of<FileStatus>(statuses), hash_of_request(names, access, needs))};
}

std::optional<CatalogueStore::Found> CatalogueStore::prepared() const {
  if (auto found = access_.indexes ? prepared_in(*access_.indexes) : std::nullopt) return found;
  const std::string& first = names_.shards.front();
  if (storage::is_command(first)) return std::nullopt;
  // Another folder's shard may have the file name of one that the catalogue lists.
  const std::string folder = storage::folder_of(first);
  return storage::folder_of(names_.shards.back()) == folder ? prepared_in(folder) : std::nullopt;
}

std::optional<CatalogueStore::Found> CatalogueStore::prepared_in(const std::string& folder) const {
  const auto file = storage::find_object(storage::name_in(folder, std::string(kCatalogueName)),
                                         access_.storage.for_first_contact());
  if (!file || (storage::is_local(folder) && file->identity().modified_ns < newest_shard_ns_))
    return std::nullopt;
  // Some servers answer any name with a page, or with the shard that the query names.
  if (!storage::is_local(folder) && !starts_like_a_catalogue(*file)) return std::nullopt;
  try {
    for (StoredCatalogue& stored :
         decode_catalogues(storage::read_whole(*file, kMaxCatalogueBytes))) {
      if (stored.serves(names_.shards, access_, needs_))
        return Found{.name = file->name(), .catalogue = std::move(stored.catalogue)};
    }
  } catch (const DataError& error) {
    log::warning("{}: not used, because {}. To renew it, run shardtool index on its shards.",
                 file->name(), error.what());
  }
  return std::nullopt;
}

std::optional<CatalogueStore::Found> CatalogueStore::cached() const {
  storage::Cache* const cache = access_.usable_cache();
  if (cache == nullptr) return std::nullopt;
  cache->claim(entry_.object);
  try {
    const auto file = cache->find(entry_);
    if (!file) return std::nullopt;
    auto stored = decode_catalogues(file->read_all(kMaxCatalogueBytes));
    if (stored.empty() || stored.front().catalogue.info.shards.size() != names_.shards.size())
      return std::nullopt;
    return Found{.name = file->path(), .catalogue = std::move(stored.front().catalogue)};
  } catch (const Error&) {
    return std::nullopt;  // Damaged, or being written.
  }
}

void CatalogueStore::keep(const Catalogue& catalogue) const {
  if (storage::Cache* const cache = access_.usable_cache())
    cache->keep(entry_, encode_catalogues(std::array{StoredCatalogue{.catalogue = catalogue}}));
}

std::optional<storage::CacheFolder::Lock> CatalogueStore::lock() const {
  storage::Cache* const cache = access_.usable_cache();
  if (cache == nullptr) return std::nullopt;
  return lock_in_cache(entry_.object, "the catalogue", *cache->folder(), access_.storage.stop);
}

}  // namespace tarmill::shards
