#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

// clang-format off
#include <jpeglib.h>
// clang-format on

#include "tests/support/images.h"

namespace tarmill {

// An image with patches that are flat, smooth, noisy or harsh, so that blocks range
// from empty to full.
inline Image patchwork(image::Size size, Random& random) {
  Image image(size, random);
  for (int patches = random.below(6); patches > 0; --patches) {
    const image::ImageView patch = image.view().crop(random_box(size, random));
    const auto slope = random.below<std::size_t>(3);
    const bool harsh = random.below(4) == 0;
    for (int y = patch.box.top; y < patch.box.bottom(); ++y) {
      for (std::size_t x = 0; x < patch.row_bytes(); ++x) {
        std::uint8_t& level = patch.row(y)[x];
        level = static_cast<std::uint8_t>(
            harsh ? level % 2 * 255UL : (x / 3 + static_cast<std::size_t>(y)) * slope + x % 3 * 70);
      }
    }
  }
  return image;
}

struct JpegKind {
  bool gray = false;
  image::Size luma_blocks{.height = 1, .width = 1};
  unsigned restart_interval = 0;
  int quality = 90;
  bool optimize_coding = false;
  bool progressive = false;

  /// A random kind among those that our own decoder handles.
  static JpegKind usual(Random& random) {
    const int subsampling = random.below(3);
    return {.gray = random.below(8) == 0,
            .luma_blocks = {.height = subsampling == 2 ? 2 : 1, .width = subsampling > 0 ? 2 : 1},
            .restart_interval = random.below(3) == 0 ? random.below(40U) : 0,
            .quality = random.below(4) == 0 ? 100 : 1 + random.below(100),
            .optimize_coding = random.below(2) == 0,
            .progressive = random.below(3) == 0};
  }

  /// A random kind, which may need the fallback to libjpeg.
  static JpegKind any(Random& random) {
    JpegKind kind = usual(random);
    kind.luma_blocks = {.height = 1 + random.below(2), .width = 1 << random.below(3)};
    return kind;
  }
};

/// Scans that give every bit of every coefficient, in random bands and a random order.
inline std::vector<jpeg_scan_info> random_progression(int components, Random& random) {
  std::vector<jpeg_scan_info> scans;
  for (int first = 0; first < components;) {
    const int count = 1 + random.below(components - first);
    scans.push_back({.comps_in_scan = count,
                     .component_index = {first, first + 1, first + 2},
                     .Al = random.below(3)});
    first += count;
  }
  const std::ptrdiff_t dc_scans = std::ssize(scans);
  for (int component = 0; component < components; ++component) {
    for (int first = 1, bands = 1 + random.below(3); first < 64; first = scans.back().Se + 1) {
      const int last = --bands == 0 ? 63 : first + random.below(64 - first);
      scans.push_back({.comps_in_scan = 1,
                       .component_index = {component},
                       .Ss = first,
                       .Se = last,
                       .Al = random.below(4)});
    }
  }
  std::swap(scans.back(), scans[dc_scans + random.below(std::ssize(scans) - dc_scans)]);
  for (std::size_t i = 0; i < scans.size(); ++i) {
    jpeg_scan_info refinement = scans[i];
    refinement.Ah = refinement.Al--;
    if (refinement.Al >= 0) scans.push_back(refinement);
  }
  return scans;
}

inline Bytes random_jpeg(image::Size size, const JpegKind& kind, Random& random) {
  Image image = patchwork(size, random);
  jpeg_compress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* memory = nullptr;
  unsigned long length = 0;
  jpeg_mem_dest(&info, &memory, &length);
  info.image_width = static_cast<JDIMENSION>(size.width);
  info.image_height = static_cast<JDIMENSION>(size.height);
  info.input_components = image::kChannels;
  info.in_color_space = JCS_RGB;
  jpeg_set_defaults(&info);
  if (kind.gray) jpeg_set_colorspace(&info, JCS_GRAYSCALE);
  info.comp_info[0].h_samp_factor = kind.luma_blocks.width;
  info.comp_info[0].v_samp_factor = kind.luma_blocks.height;
  info.restart_interval = kind.restart_interval;
  info.optimize_coding = kind.optimize_coding ? TRUE : FALSE;
  jpeg_set_quality(&info, kind.quality, TRUE);
  std::vector<jpeg_scan_info> scans;
  if (kind.progressive) jpeg_simple_progression(&info);
  if (kind.progressive && random.below(2) == 0) {
    scans = random_progression(info.num_components, random);
    info.scan_info = scans.data();
    info.num_scans = static_cast<int>(scans.size());
  }
  jpeg_start_compress(&info, TRUE);
  for (int y = 0; y < size.height; ++y) {
    std::uint8_t* row = image.view().row(y);
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  const std::unique_ptr<unsigned char, decltype(&std::free)> owner(memory, std::free);
  return {memory, memory + length};
}

}  // namespace tarmill
