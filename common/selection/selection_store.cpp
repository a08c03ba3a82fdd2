#include "common/selection/selection_store.h"

#include <array>

#include "common/base/hash.h"
#include "common/base/sealed.h"
#include "common/shards/catalogue_store.h"
#include "common/shards/index_store.h"

// An entry is the size of its head, the sealed head, and then each shard's words. The words are
// read and written shard by shard, since a second copy of them all would double a selection's
// memory.

namespace tarmill::selection {
namespace {

constexpr std::string_view kSelectionMagic = "TMILLSEL";
constexpr std::uint32_t kSelectionVersion = 1;

Bytes encode_head(const NotedSelection& noted) {
  const auto& [catalogue, chosen, versions] = noted.selection;
  ByteWriter out;
  out.put_text(text_of(
      shards::encode_catalogues(std::array{shards::StoredCatalogue{.catalogue = catalogue}})));
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    out.put<std::uint64_t>(versions[i]);
    out.put<std::uint32_t>(static_cast<std::uint32_t>(chosen[i].words().size()));
    out.put<std::uint64_t>(hash_bytes(bytes_of(chosen[i].words())));
  }
  for (const Note& note : noted.notes) {
    out.put<bool>(note.level == log::Level::warning);
    out.put_text(note.text);
  }
  return sealed(kSelectionMagic, kSelectionVersion, out.view());
}

template <class T>
std::vector<T> read_array(const File& file, std::uint64_t& offset, std::uint64_t count) {
  if (count > file.status().size / sizeof(T)) throw DataError("it is damaged");
  std::vector<T> array(count);
  file.read_at(offset, {reinterpret_cast<std::uint8_t*>(array.data()), count * sizeof(T)});
  offset += count * sizeof(T);
  return array;
}

NotedSelection read_entry(const File& file) {
  std::uint64_t offset = 0;
  const std::uint64_t head_size = read_array<std::uint64_t>(file, offset, 1).front();
  const Bytes head = read_array<std::uint8_t>(file, offset, head_size);
  ByteReader in(unsealed(head, kSelectionMagic, kSelectionVersion, "selection"));
  NotedSelection noted;
  auto& [catalogue, chosen, versions] = noted.selection;
  catalogue = std::move(shards::decode_catalogues(bytes_of(in.get_text())).at(0).catalogue);
  while (chosen.size() < catalogue.info.shards.size()) {
    versions.push_back(in.get<std::uint64_t>());
    chosen.emplace_back(read_array<std::uint64_t>(file, offset, in.get<std::uint32_t>()));
    if (hash_bytes(bytes_of(chosen.back().words())) != in.get<std::uint64_t>())
      throw DataError("it is damaged");
  }
  while (!in.at_end()) {
    noted.notes.push_back(
        {.level = in.get<std::uint8_t>() != 0 ? log::Level::warning : log::Level::info,
         .text = std::string(in.get_text())});
  }
  return noted;
}

}  // namespace

SelectionStore::SelectionStore(const shards::ShardNames& names, const shards::ShardAccess& access,
                               const shards::Needs& needs, std::uint64_t rules)
    : cache_(access.usable_cache()),
      stop_(access.storage.stop),
      entry_(shards::CatalogueStore(names, access, needs).cache_entry()) {
  entry_.variant = rules | 1U;  // The catalogue of all the samples is variant 0.
  if (cache_ != nullptr) cache_->claim(entry_.object);
}

std::optional<NotedSelection> SelectionStore::load() const {
  try {
    const auto file = cache_ != nullptr ? cache_->find(entry_) : std::nullopt;
    return file ? std::optional(read_entry(*file)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // Damaged, or being written.
  }
}

void SelectionStore::keep(const NotedSelection& noted) const {
  if (cache_ == nullptr) return;
  const Bytes head = encode_head(noted);
  const std::array<std::uint64_t, 1> head_size{head.size()};
  std::vector<ByteView> parts{bytes_of<std::uint64_t>(head_size), head};
  for (const shards::SampleSet& set : noted.selection.chosen)
    parts.push_back(bytes_of(set.words()));
  cache_->keep(entry_, parts);
}

std::optional<storage::CacheFolder::Lock> SelectionStore::lock() const {
  if (cache_ == nullptr) return std::nullopt;
  return shards::lock_in_cache(entry_.object ^ entry_.variant, "the selection", *cache_->folder(),
                               stop_);
}

}  // namespace tarmill::selection
