#include "common/base/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <memory>

#include "common/base/text.h"

namespace tarmill {
namespace {

using Converter = std::unique_ptr<void, decltype(&iconv_close)>;

Converter converter_from(const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  return {reinterpret_cast<std::intptr_t>(opened) == -1 ? nullptr : opened, iconv_close};
}

struct Conversion {
  std::string text;
  std::size_t bad_line = 0;  // The first line that is invalid or holds a NUL; 0 if none is.
};

Conversion to_utf8(ByteView bytes, const std::string& encoding) {
  const Converter converter = converter_from(encoding);
  if (!converter) throw UsageError("iconv does not know the encoding '{}'.", encoding);
  std::string text(3 * bytes.size(), '\0');
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): iconv only reads them.
  char* in = const_cast<char*>(text_of(bytes).data());
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter.get(), &in, &in_left, &out, &out_left);
  const std::size_t made = text.size() - out_left;
  text.resize(std::min(made, text.find('\0')));
  if (in_left == 0 && text.size() == made) return {std::string(without_byte_order_mark(text))};
  return {.bad_line = static_cast<std::size_t>(std::ranges::count(text, '\n')) + 1};
}

// Statistical detectors take many short lists in UTF-8 for Latin text, and so garble class names.
const char* unicode_form_of(std::string_view start) {
  if (start.starts_with("\xFF\xFE") || (start.size() > 1 && start[1] == 0)) return "UTF-16LE";
  return start.starts_with("\xFE\xFF") || start.starts_with('\0') ? "UTF-16BE" : "UTF-8";
}

}  // namespace

DecodedText decode_text(ByteView bytes, const std::string& encoding) {
  const std::string first = encoding.empty() ? unicode_form_of(text_of(bytes)) : encoding;
  auto [text, bad_line] = to_utf8(bytes, first);
  if (bad_line == 0) return {.text = std::move(text), .encoding = first};
  if (const std::string windows = "Windows-1252"; encoding.empty()) {
    if (Conversion guess = to_utf8(bytes, windows); guess.bad_line == 0)
      return {.text = std::move(guess.text), .encoding = windows, .line_not_unicode = bad_line};
  }
  throw DataError("line {} is not text in {}", bad_line, first);
}

bool is_known_encoding(const std::string& name) {
  return !name.empty() && converter_from(name) != nullptr;
}

}  // namespace tarmill
