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
  bool narrow_lists_all = false;  // Whether every sample is a labelled image with a key of its own.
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

  /// Reads the header. Throws `DataError` if it is damaged. `file` must outlive the reader.
  explicit SectionReader(const storage::Object& file);

  /// Reads the `wanted` sections, in place of any earlier ones. They lie together, so that one
  /// request fetches them. Throws `DataError` if any is damaged.
  void load(std::span<const std::string_view> wanted);

  [[nodiscard]] const IndexHeader& header() const { return header_; }
  [[nodiscard]] bool has(const std::string& tag) const { return sections_.contains(tag); }
  /// Where a section is. Its size is 0 if it is absent.
  [[nodiscard]] Section place_of(const std::string& tag) const {
    return has(tag) ? sections_.at(tag) : Section();
  }
  /// The bytes of a loaded section. Throws `DataError` if it is absent.
  [[nodiscard]] ByteView operator[](const std::string& tag) const;

 private:
  const storage::Object& file_;
  IndexHeader header_;
  std::map<std::string, Section> sections_;
  Bytes loaded_;
  std::uint64_t loaded_start_ = 0;
};

}  // namespace tarmill::shards
