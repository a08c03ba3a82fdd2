#include "shardtool/files/text_file.h"

#include <iconv.h>

#include <algorithm>

#include "common/base/text.h"

namespace tarmill::shardtool::files {
namespace {

constexpr std::uint64_t kMaxTextBytes = 2'000'000'000;

// Returns nothing if the bytes are not valid in `encoding`.
std::optional<std::string> to_utf8(Bytes& bytes, const char* encoding) {
  const std::unique_ptr<void, decltype(&iconv_close)> converter(iconv_open("UTF-8", encoding),
                                                                iconv_close);
  std::string text(3 * bytes.size(), '\0');
  char* in = reinterpret_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter.get(), &in, &in_left, &out, &out_left);
  text.resize(text.size() - out_left);
  return in_left == 0 ? std::optional(std::move(text)) : std::nullopt;
}

const char* likely_encoding(std::string_view start) {
  if (start.starts_with("\xFF\xFE") || (start.size() > 1 && start[1] == 0)) return "UTF-16LE";
  return start.starts_with("\xFE\xFF") || start.starts_with('\0') ? "UTF-16BE" : "UTF-8";
}

}  // namespace

std::optional<DecodedText> decode_text(Bytes bytes) {
  auto text = to_utf8(bytes, likely_encoding(text_of(bytes)));
  const bool is_unicode = text.has_value();
  if (!text) text = to_utf8(bytes, "WINDOWS-1252");
  if (!text || text->find('\0') != std::string::npos) return std::nullopt;
  return DecodedText{.text = std::string(without_byte_order_mark(*text)),
                     .was_unicode = is_unicode};
}

bool has_several_lines(const SourceFile& file) {
  const auto probed = file.container->probe(file);
  if (!probed || probed->size > kMaxTextBytes) return false;
  const auto decoded = decode_text(file.read(kMaxTextBytes));
  return decoded && stripped(decoded->text).find_first_of("\r\n") != std::string_view::npos;
}

DecodedText read_verbatim(const SourceFile& file) {
  if (auto decoded = decode_text(file.read(kMaxTextBytes))) return *std::move(decoded);
  throw DataError("{}: is not a text file. Save a spreadsheet as CSV, in UTF-8.", file.where());
}

std::string with_unix_line_ends(std::string_view text) {
  std::string lines = replaced(text, "\r\n", "\n");
  std::ranges::replace(lines, '\r', '\n');
  return lines;
}

std::string read_text(const SourceFile& file) {
  return with_unix_line_ends(read_verbatim(file).text);
}

std::vector<std::string> read_lines(const SourceFile& file) {
  const std::string text = read_text(file);
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, "\n")) {
    if (!stripped(line).empty()) lines.emplace_back(stripped(line));
  }
  return lines;
}

std::string_view stripped(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    text = trimmed(text);
    for (const std::string_view space : {"\u00A0", "\u200B", "\uFEFF", "\x1A"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

}  // namespace tarmill::shardtool::files
