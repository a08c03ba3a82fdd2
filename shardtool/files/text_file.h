#pragma once

#include <string>
#include <vector>

#include "common/base/encoding.h"
#include "shardtool/files/source_file.h"

namespace tarmill::shardtool::files {

/// Whether the file is text, with at least two lines that are not blank.
[[nodiscard]] bool has_several_lines(const SourceFile& file);

/// Reads a file, and decodes it as `decode_text` does. Throws `DataError` if it is not text.
[[nodiscard]] DecodedText read_text(const SourceFile& file, const std::string& encoding = "");

/// Logs the encoding unless it is UTF-8. A guess gets a warning, which ends with `cure`.
void announce_encoding(const SourceFile& file, const DecodedText& decoded, std::string_view cure);

[[nodiscard]] std::string with_unix_line_ends(std::string_view text);

/// The file's lines, stripped, without the empty ones.
[[nodiscard]] std::vector<std::string> read_lines(const SourceFile& file);

}  // namespace tarmill::shardtool::files
