#include "shardtool/files/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "common/base/bytes.h"
#include "common/base/text.h"

namespace tarmill::shardtool::files {
namespace {

std::string normalised(std::string_view text, utf8proc_option_t form) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string(text);
  std::uint8_t* made = nullptr;
  const auto size = utf8proc_map(bytes_of(text).data(), std::ssize(text), &made, form);
  const std::unique_ptr<std::uint8_t, decltype(&std::free)> owner(made, std::free);
  return size < 0 ? std::string(text) : std::string(made, made + size);
}

}  // namespace

std::string composed(std::string_view text) { return normalised(text, UTF8PROC_COMPOSE); }

std::string decomposed(std::string_view text) { return normalised(text, UTF8PROC_DECOMPOSE); }

std::string folded(std::string_view text) {
  constexpr int kForm = UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD;
  return lower_case(normalised(text, static_cast<utf8proc_option_t>(kForm)));
}

}  // namespace tarmill::shardtool::files
