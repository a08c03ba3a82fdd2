#pragma once

#include <string>
#include <string_view>

/// An accented letter may be one character or two. macOS decomposes it in file names, and keyboards
/// type it composed. These functions return text that is not UTF-8 as it is.
namespace tarmill::shardtool::files {

[[nodiscard]] std::string composed(std::string_view text);    // NFC
[[nodiscard]] std::string decomposed(std::string_view text);  // NFD
/// Without case, and with full-width letters, ligatures and the like as plain ones.
[[nodiscard]] std::string folded(std::string_view text);

}  // namespace tarmill::shardtool::files
