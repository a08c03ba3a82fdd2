#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/shards/index.h"

/// The container of an index file: a header, and tagged sections that each have a checksum.
namespace tarmill::shards {

inline constexpr std::string_view kIndexMagic = "TMILLIDX";

struct IndexHeader {
  ShardSignature signature;
  bool has_checksums = false;
};

struct SectionContent {
  std::string_view tag;
  ByteView bytes;
};

[[nodiscard]] Bytes encode_sections(const IndexHeader& header,
                                    std::span<const SectionContent> sections);

class SectionReader {
 public:
  struct Section {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint64_t checksum = 0;
  };

  /// Reads the header and the `wanted` sections, which lie together at the front, so that one
  /// request fetches them. Throws `DataError` if any is damaged.
  SectionReader(const storage::Object& file, std::span<const std::string_view> wanted);

  [[nodiscard]] const IndexHeader& header() const { return header_; }
  [[nodiscard]] bool has(const std::string& tag) const { return sections_.contains(tag); }
  /// Where a section is. Its size is 0 if it is absent.
  [[nodiscard]] Section place_of(const std::string& tag) const {
    return has(tag) ? sections_.at(tag) : Section();
  }
  /// The bytes of a wanted section. Throws `DataError` if it is absent.
  [[nodiscard]] ByteView operator[](const std::string& tag) const;

 private:
  void read_header(const storage::Object& file);

  IndexHeader header_;
  std::map<std::string, Section> sections_;
  Bytes front_;
};

}  // namespace tarmill::shards
