#include "common/shards/index_file.h"

#include <algorithm>
#include <array>

#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/shards/members.h"
#include "common/shards/needs.h"
#include "common/shards/sectioned_file.h"

namespace tarmill::shards {
namespace {

constexpr auto kFrontSections = std::to_array<std::string_view>(
    {"SMPL", "KEYS", "SKIP", "FLDS", "ENDS", "ASMP", "AKEY", "AMEM", "AFLD"});
constexpr std::size_t kNarrowSections = 5;  // The first of those.

constexpr auto kSkipReasons = std::to_array<std::string_view>(
    {"no_image", "no_label", "bad_label", "duplicate_member", "too_large"});

/// A sample of the narrow index, as the file stores it.
struct ImageRecord {
  std::uint64_t offset = 0;
  std::uint64_t checksum = 0;
  std::uint32_t size = 0;
  std::int32_t label = 0;
  std::uint32_t key_end = 0;
  std::uint32_t is_gzipped = 0;
};
static_assert(sizeof(ImageRecord) == 32);

std::vector<ImageRecord> image_records(const ShardIndex& narrow) {
  std::vector<ImageRecord> records;
  records.reserve(narrow.samples.size());
  for (std::size_t i = 0; i < narrow.samples.size(); ++i) {
    const MemberRecord& image = narrow.members[i];
    records.push_back({.offset = image.offset,
                       .checksum = image.checksum,
                       .size = image.size,
                       .label = narrow.samples[i].label,
                       .key_end = narrow.samples[i].key_end,
                       .is_gzipped = narrow.field_of(image).ends_with(kGzipExtension) ? 1U : 0U});
  }
  return records;
}

struct StoredSeekTables {
  Bytes tables;
  std::vector<std::uint32_t> narrow_ends;
  std::vector<MemberRecord> members;  // With their tables' new places.
};

// The narrow index can only describe tables that follow one another, so its images' come first.
StoredSeekTables arrange_seek_tables(const ShardIndex& index) {
  StoredSeekTables stored{.members = {index.members.begin(), index.members.end()}};
  ByteWriter tables;
  std::vector<bool> is_placed(index.members.size());
  const auto place = [&](const MemberRecord& member) {
    const auto i = static_cast<std::size_t>(&member - index.members.view().data());
    if (is_placed[i] || member.seek_table_size == 0) return;
    is_placed[i] = true;
    stored.members[i].seek_table_start = static_cast<std::uint32_t>(tables.view().size());
    tables.append(
        ByteView(index.seek_tables).subspan(member.seek_table_start, member.seek_table_size));
  };
  const Needs needs = Needs::labelled_images();
  for (std::size_t i = 0; i < index.samples.size(); ++i) {
    if (why_unusable(index, i, needs, LabelRules::first)) continue;
    place(*index.find(i, {}));
    stored.narrow_ends.push_back(static_cast<std::uint32_t>(tables.view().size()));
  }
  std::ranges::for_each(index.members, place);
  stored.tables = std::move(tables).take();
  return stored;
}

template <class Record>
std::vector<Record> records_in(ByteView bytes) {
  std::vector<Record> records(bytes.size() / sizeof(Record));
  std::copy_n(bytes.begin(), records.size() * sizeof(Record),
              reinterpret_cast<std::uint8_t*>(records.data()));
  return records;
}

void read_all_members(const SectionReader& sections, ShardIndex& index) {
  index.samples.own() = records_in<SampleRecord>(sections["ASMP"]);
  index.keys.own() = records_in<char>(sections["AKEY"]);
  index.members.own() = records_in<MemberRecord>(sections["AMEM"]);
  for (ByteReader names(sections["AFLD"]); !names.at_end();)
    index.field_names.emplace_back(names.get_text());
}

void read_narrow(const SectionReader& sections, ShardIndex& index) {
  index.lists_all_members = false;
  index.keys.own() = records_in<char>(sections["KEYS"]);
  // The file does not name the images' fields, so they get one that `fields.image` chooses.
  const std::string_view chosen = index.fields.image.fields;
  const std::string field(chosen.empty() ? "jpg" : chosen.substr(0, chosen.find(';')));
  index.field_names = {field, field + std::string(kGzipExtension)};
  const auto images = records_in<ImageRecord>(sections["SMPL"]);
  index.members.own().reserve(images.size());
  index.samples.own().reserve(images.size());
  for (const ImageRecord& image : images) {
    index.members.own().push_back({.offset = image.offset,
                                   .checksum = image.checksum,
                                   .size = image.size,
                                   .field = image.is_gzipped});
    index.samples.own().push_back({.key_end = image.key_end,
                                   .members_end = static_cast<std::uint32_t>(index.members.size()),
                                   .label = image.label});
  }
  for (ByteReader skipped(sections["SKIP"]); !skipped.at_end();) {
    const auto reason = skipped.get<std::uint8_t>();
    if (reason >= kSkipReasons.size()) throw DataError("it gives an unknown reason for a skip");
    index.skipped.push_back(
        {.key = std::string(skipped.get_text()), .reason = std::string(kSkipReasons[reason])});
  }
  if (!sections.has("ENDS")) return;
  const auto ends = records_in<std::uint32_t>(sections["ENDS"]);
  for (std::size_t i = 0; i < std::min(ends.size(), index.members.size()); ++i) {
    index.members.own()[i].seek_table_start = i == 0 ? 0 : ends[i - 1];
    index.members.own()[i].seek_table_size = ends[i] - index.members[i].seek_table_start;
  }
}

void check_records(const ShardIndex& index, std::uint64_t seek_table_bytes) {
  SampleRecord previous;
  for (const SampleRecord& sample : index.samples) {
    if (sample.key_end < previous.key_end || sample.key_end > index.keys.size() ||
        sample.members_end < previous.members_end || sample.members_end > index.members.size() ||
        sample.label < SampleRecord::kBadLabel || sample.label > kMaxLabel) {
      throw DataError("it lists a sample that cannot exist");
    }
    previous = sample;
  }
  for (const MemberRecord& member : index.members) {
    if (member.offset > index.signature.size ||
        member.size > index.signature.size - member.offset ||
        member.field >= index.field_names.size()) {
      throw DataError("it lists a member that cannot exist");
    }
    if (member.seek_table_size > (index.has_checksums ? member.size : 0) ||
        std::uint64_t{member.seek_table_start} + member.seek_table_size > seek_table_bytes) {
      throw DataError("it lists a seek table that cannot exist");
    }
  }
}

ShardIndex index_from(const SectionReader& sections,
                      void (*read_records)(const SectionReader&, ShardIndex&)) {
  ShardIndex index{.signature = sections.header().signature,
                   .has_checksums = sections.header().has_checksums,
                   .seek_tables_start = sections.place_of("SEEK").offset};
  if (sections.has("FLDS")) {
    const auto fields = split(text_of(sections["FLDS"]), "\n");
    index.fields = {.image = {std::string(fields.front())}, .label = std::string(fields.back())};
  }
  read_records(sections, index);
  check_records(index, sections.place_of("SEEK").size);
  return index;
}

}  // namespace

bool starts_like_an_index(ByteView start) { return kIndexMagic.starts_with(text_of(start)); }

Bytes encode_index(const ShardIndex& index) {
  const ShardIndex narrow = narrowed(index, LabelRules::first);
  const std::vector<ImageRecord> images = image_records(narrow);
  ByteWriter skipped;
  for (const auto& [key, reason] : narrow.skipped) {
    skipped.put<std::uint8_t>(
        static_cast<std::uint8_t>(std::ranges::find(kSkipReasons, reason) - kSkipReasons.begin()));
    skipped.put_text(key);
  }
  const std::string fields = index.fields.text();
  const StoredSeekTables seek = arrange_seek_tables(index);
  ByteWriter field_names;
  for (const std::string& name : index.field_names) field_names.put_text(name);

  std::vector<SectionContent> sections{{"SMPL", bytes_of<ImageRecord>(images)},
                                       {"KEYS", bytes_of(narrow.keys.view())},
                                       {"SKIP", skipped.view()}};
  if (!fields.empty()) sections.push_back({"FLDS", bytes_of(fields)});
  if (!seek.tables.empty()) sections.push_back({"ENDS", bytes_of<std::uint32_t>(seek.narrow_ends)});
  sections.insert(sections.end(), {{"ASMP", bytes_of(index.samples.view())},
                                   {"AKEY", bytes_of(index.keys.view())},
                                   {"AMEM", bytes_of<MemberRecord>(seek.members)},
                                   {"AFLD", field_names.view()}});
  if (!seek.tables.empty()) sections.push_back({"SEEK", seek.tables});
  const bool narrow_lists_all = !index.samples.empty() && narrow.skipped.empty() &&
                                std::ranges::none_of(index.samples, &SampleRecord::flags);
  return encode_sections({.signature = index.signature,
                          .has_checksums = index.has_checksums,
                          .narrow_lists_all = narrow_lists_all},
                         sections);
}

ShardIndex read_index(const storage::Object& file) {
  SectionReader sections(file);
  sections.load(kFrontSections);
  return index_from(sections, sections.has("AMEM") ? read_all_members : read_narrow);
}

ShardIndex read_labelled_images(const storage::Object& file, const Fields& fields) {
  SectionReader sections(file);
  if (sections.header().narrow_lists_all) {
    sections.load(std::span(kFrontSections).first(kNarrowSections));
    if (ShardIndex narrow = index_from(sections, read_narrow); narrow.fields == fields)
      return narrow;
  }
  sections.load(kFrontSections);
  return index_from(sections, sections.has("AMEM") ? read_all_members : read_narrow);
}

std::uint64_t narrow_digest(const ShardIndex& index) {
  const ShardIndex narrow = narrowed(index, LabelRules::first);
  return hash_bytes(bytes_of(narrow.keys.view()),
                    hash_bytes(bytes_of<ImageRecord>(image_records(narrow)),
                               index.signature.probe + index.signature.size));
}

}  // namespace tarmill::shards
