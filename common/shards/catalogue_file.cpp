#include "common/shards/catalogue_file.h"

#include <algorithm>

#include "common/base/sealed.h"
#include "common/shards/members.h"
#include "common/storage/location.h"

namespace tarmill::shards {
namespace {

constexpr std::string_view kCatalogueMagic = "TMILLCAT";
constexpr std::uint32_t kCatalogueVersion = 1;

template <class List, class Write>
void put_list(ByteWriter& out, const List& list, const Write& write) {
  out.put<std::uint32_t>(static_cast<std::uint32_t>(list.size()));
  for (const auto& item : list) write(item);
}

template <class Read>
void get_list(ByteReader& in, const Read& read) {
  for (auto left = in.get<std::uint32_t>(); left > 0; --left) read();
}

void put_catalogue(ByteWriter& out, const StoredCatalogue& stored) {
  const auto& [info, skipped] = stored.catalogue;
  out.put<std::uint8_t>(static_cast<std::uint8_t>(stored.samples));
  out.put_text(stored.fields);
  put_list(out, stored.shapes, [&](const std::vector<std::string>& shape) {
    put_list(out, shape, [&](const std::string& field) { out.put_text(field); });
  });
  out.put<std::uint8_t>(stored.all_have_labels ? 1 : 0);
  out.put<std::uint64_t>(info.shards_signature);
  out.put<std::uint8_t>(info.sorted_by_class ? 1 : 0);
  out.put<std::int32_t>(info.top_label);
  out.put_text(storage::filename_of(info.top_label_shard));
  out.put_text(info.top_label_key);
  put_list(out, skipped.counts, [&](const auto& count) {
    out.put_text(count.first);
    out.put<std::int64_t>(count.second);
  });
  out.put_text(skipped.first_key);
  out.put_text(storage::filename_of(skipped.first_shard));
  put_list(out, info.shards, [&](const ShardSummary& shard) {
    out.put_text(shard.name);
    out.put<std::uint32_t>(static_cast<std::uint32_t>(shard.samples));
    out.put<std::uint64_t>(shard.fingerprint);
  });
}

StoredCatalogue get_catalogue(ByteReader& in) {
  StoredCatalogue stored{.samples = static_cast<StoredCatalogue::Samples>(in.get<std::uint8_t>()),
                         .fields = std::string(in.get_text())};
  auto& [info, skipped] = stored.catalogue;
  get_list(in, [&] {
    std::vector<std::string> shape;
    get_list(in, [&] { shape.emplace_back(in.get_text()); });
    stored.shapes.insert(std::move(shape));
  });
  stored.all_have_labels = in.get<std::uint8_t>() != 0;
  info.shards_signature = in.get<std::uint64_t>();
  info.sorted_by_class = in.get<std::uint8_t>() != 0;
  info.top_label = in.get<std::int32_t>();
  info.top_label_shard = in.get_text();
  info.top_label_key = in.get_text();
  get_list(in, [&] {
    const std::string reason(in.get_text());
    skipped.counts[reason] = in.get<std::int64_t>();
  });
  skipped.first_key = in.get_text();
  skipped.first_shard = in.get_text();
  get_list(in, [&] {
    info.shards.push_back({.name = std::string(in.get_text()),
                           .samples = in.get<std::uint32_t>(),
                           .fingerprint = in.get<std::uint64_t>()});
    info.samples += info.shards.back().samples;
  });
  if (info.samples == 0 || info.top_label < -1 || info.top_label > kMaxLabel)
    throw DataError("it lists a dataset that cannot exist");
  info.fingerprint = info.shards.back().fingerprint;
  info.layout = layout_of(info.shards);
  return stored;
}

bool every_sample_has(const StoredCatalogue& stored, const Fields& fields, const Needs& needs) {
  for (const FieldChoice& required : needs.required) {
    const FieldChoice& choice = required.fields.empty() ? fields.image : required;
    const auto is_chosen = [&](const std::string& field) {
      return choice.precedence(field).has_value();
    };
    for (const std::vector<std::string>& shape : stored.shapes) {
      if (std::ranges::none_of(shape, is_chosen)) return false;
    }
  }
  return stored.all_have_labels || !needs.label;
}

}  // namespace

bool StoredCatalogue::serves(std::span<const std::string> shards, const ShardAccess& access,
                             const Needs& needs) const {
  const bool fits_needs =
      needs == Needs::labelled_images()
          ? samples == Samples::labelled_images
          : samples == Samples::all && every_sample_has(*this, access.fields, needs);
  return fits_needs && fields == access.fields.text() && access.label_rules == LabelRules::second &&
         std::ranges::equal(catalogue.info.shards, shards, {}, &ShardSummary::name,
                            storage::filename_of);
}

bool starts_like_a_catalogue(const storage::Object& file) {
  return text_of(storage::read_start(file, kCatalogueMagic.size())) == kCatalogueMagic;
}

Bytes encode_catalogues(std::span<const StoredCatalogue> catalogues) {
  ByteWriter out;
  put_list(out, catalogues, [&](const StoredCatalogue& stored) { put_catalogue(out, stored); });
  return sealed(kCatalogueMagic, kCatalogueVersion, out.view());
}

std::vector<StoredCatalogue> decode_catalogues(ByteView bytes) {
  ByteReader in(unsealed(bytes, kCatalogueMagic, kCatalogueVersion, "catalogue"));
  std::vector<StoredCatalogue> catalogues;
  get_list(in, [&] { catalogues.push_back(get_catalogue(in)); });
  return catalogues;
}

}  // namespace tarmill::shards
