#include "common/shards/sectioned_file.h"

#include <algorithm>

#include "common/base/hash.h"

namespace tarmill::shards {
namespace {

constexpr std::uint32_t kIndexVersion = 1;
constexpr std::uint32_t kHasChecksums = 1;
constexpr std::uint32_t kNarrowListsAll = 2;
constexpr std::size_t kHeaderBytes = 36;
constexpr std::size_t kEntryBytes = 28;
constexpr std::uint32_t kMaxSections = 64;

}  // namespace

Bytes encode_sections(const IndexHeader& header, std::span<const SectionContent> sections) {
  ByteWriter out;
  out.append(bytes_of(kIndexMagic));
  out.put<std::uint32_t>(kIndexVersion);
  out.put<std::uint32_t>((header.has_checksums ? kHasChecksums : 0) |
                         (header.narrow_lists_all ? kNarrowListsAll : 0));
  out.put<std::uint64_t>(header.signature.size);
  out.put<std::uint64_t>(header.signature.probe);
  out.put<std::uint32_t>(static_cast<std::uint32_t>(sections.size()));
  std::uint64_t offset = kHeaderBytes + sections.size() * kEntryBytes + 8;
  for (const auto& [tag, content] : sections) {
    out.append(bytes_of(tag));
    out.put<std::uint64_t>(offset);
    out.put<std::uint64_t>(content.size());
    out.put<std::uint64_t>(hash_bytes(content));
    offset += content.size();
  }
  out.put<std::uint64_t>(hash_bytes(out.view()));
  Bytes file = std::move(out).take();
  file.reserve(offset);
  for (const auto& [tag, content] : sections)
    file.insert(file.end(), content.begin(), content.end());
  return file;
}

void SectionReader::load(std::span<const std::string_view> wanted) {
  const auto is_wanted = [&](std::string_view tag) { return std::ranges::count(wanted, tag) > 0; };
  const std::uint64_t file_size = file_.identity().size;
  std::uint64_t end = 0;
  loaded_start_ = file_size;
  for (const auto& [tag, section] : sections_) {
    if (section.offset > file_size || section.size > file_size - section.offset)
      throw DataError("it is cut short");
    if (!is_wanted(tag)) continue;
    loaded_start_ = std::min(loaded_start_, section.offset);
    end = std::max(end, section.offset + section.size);
  }
  loaded_.resize(end - std::min(end, loaded_start_));
  if (!loaded_.empty()) file_.read(loaded_start_, loaded_, {});
  for (const auto& [tag, section] : sections_) {
    if (is_wanted(tag) && hash_bytes((*this)[tag]) != section.checksum)
      throw DataError("its {} section is damaged", tag);
  }
}

ByteView SectionReader::operator[](const std::string& tag) const {
  if (!has(tag)) throw DataError("it has no {} section", tag);
  return ByteView(loaded_).subspan(place_of(tag).offset - loaded_start_, place_of(tag).size);
}

SectionReader::SectionReader(const storage::Object& file) : file_(file) {
  const Bytes start = storage::read_start(file, kHeaderBytes + kMaxSections * kEntryBytes + 8);
  ByteReader header(start);
  if (text_of(header.take(kIndexMagic.size())) != kIndexMagic) {
    throw DataError("it is not a tarmill index");
  }
  if (const auto version = header.get<std::uint32_t>(); version != kIndexVersion) {
    throw DataError("it has format version {}, and this program reads {}", version, kIndexVersion);
  }
  const auto flags = header.get<std::uint32_t>();
  header_.has_checksums = (flags & kHasChecksums) != 0;
  header_.narrow_lists_all = (flags & kNarrowListsAll) != 0;
  header_.signature = {.size = header.get<std::uint64_t>(), .probe = header.get<std::uint64_t>()};
  const auto count = std::min(header.get<std::uint32_t>(), kMaxSections);

  const ByteView whole = ByteReader(start).take(kHeaderBytes + count * kEntryBytes + 8);
  ByteReader table(whole.subspan(kHeaderBytes));
  for (std::uint32_t i = 0; i < count; ++i) {
    const std::string tag(text_of(table.take(4)));
    sections_[tag] = {.offset = table.get<std::uint64_t>(),
                      .size = table.get<std::uint64_t>(),
                      .checksum = table.get<std::uint64_t>()};
  }
  if (table.get<std::uint64_t>() != hash_bytes(whole.first(whole.size() - 8))) {
    throw DataError("its header is damaged");
  }
}

}  // namespace tarmill::shards
