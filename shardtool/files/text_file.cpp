#include "shardtool/files/text_file.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"

namespace tarmill::shardtool::files {
namespace {

constexpr std::uint64_t kMaxTextBytes = 2'000'000'000;

}  // namespace

bool has_several_lines(const SourceFile& file) {
  if (!file.container->probe(file)) return false;
  try {
    return stripped(read_text(file).text).find_first_of("\r\n") != std::string_view::npos;
  } catch (const DataError&) {
    return false;
  }
}

DecodedText read_text(const SourceFile& file, const std::string& encoding) {
  const Bytes bytes = file.read(kMaxTextBytes);
  try {
    return decode_text(bytes, encoding);
  } catch (const DataError& error) {
    throw DataError(
        "{}: is not a text file: {}. Save a spreadsheet as CSV in UTF-8, or name a list's encoding "
        "with --encoding.",
        file.where(), error.what());
  }
}

void announce_encoding(const SourceFile& file, const DecodedText& decoded, std::string_view cure) {
  if (decoded.line_not_unicode > 0) {
    log::warning("{}: line {} is not UTF-8, so the whole file is read as {}. If that is wrong, {}.",
                 file.where(), decoded.line_not_unicode, decoded.encoding, cure);
  } else if (lower_case(decoded.encoding) != "utf-8") {
    log::info("{}: is read as {}", file.where(), decoded.encoding);
  }
}

std::string with_unix_line_ends(std::string_view text) {
  std::string lines = replaced(text, "\r\n", "\n");
  std::ranges::replace(lines, '\r', '\n');
  return lines;
}

std::vector<std::string> read_lines(const SourceFile& file) {
  const DecodedText decoded = read_text(file);
  announce_encoding(file, decoded, "save it as UTF-8");
  const std::string text = with_unix_line_ends(decoded.text);
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, "\n")) {
    if (!stripped(line).empty()) lines.emplace_back(stripped(line));
  }
  return lines;
}

}  // namespace tarmill::shardtool::files
