#include "common/image/jpeg/baseline.h"

#include <turbojpeg.h>

#include <algorithm>
#include <memory>

#include "common/image/decoder.h"
#include "common/image/jpeg/header.h"

namespace tarmill::image::jpeg {
namespace {

Bytes with_one_scan(ByteView file) {
  const std::unique_ptr<void, decltype(&tjDestroy)> transformer(tjInitTransform(), tjDestroy);
  if (!transformer) throw std::bad_alloc();
  tjtransform transform{};
  // Before libjpeg-turbo 3, the standard Huffman tables must do. They take a few percent more.
#ifdef TJXOPT_OPTIMIZE
  transform.options = TJXOPT_OPTIMIZE;
#endif
  unsigned char* made = nullptr;
  unsigned long size = 0;
  const int result =
      tjTransform(transformer.get(), file.data(), file.size(), 1, &made, &size, &transform, 0);
  const std::unique_ptr<unsigned char, decltype(&tjFree)> bytes(made, tjFree);
  return result == 0 ? Bytes(made, made + size) : Bytes();
}

bool have_same_pixels(ConstImageView a, ConstImageView b) {
  for (int y = 0; y < a.box.height; ++y) {
    if (!std::equal(a.row(y), a.row(y) + a.row_bytes(), b.row(y))) return false;
  }
  return true;
}

}  // namespace

std::optional<Bytes> as_baseline(ByteView file) {
  if (!is_progressive(file)) return std::nullopt;
  try {
    // Decoding comes first, since it applies the limits on size and scans. The pixels are compared
    // because libjpeg smooths an image whose scans lack some bits.
    Decoder original;
    const Box whole = Box::whole(original.open(file));
    const ConstImageView expected = original.decode(whole);
    Bytes baseline = with_one_scan(file);
    Decoder rewritten;
    if (rewritten.open(baseline) == whole.size() &&
        have_same_pixels(expected, rewritten.decode(whole)))
      return baseline;
  } catch (const BadImage&) {
    return std::nullopt;
  }
  return std::nullopt;
}

bool is_progressive(ByteView file) {
  const auto header = read_header(file);
  return header && header->is_progressive;
}

}  // namespace tarmill::image::jpeg
