#include "loader/commands/lettering.h"

#include <algorithm>
#include <array>

namespace tarmill::loader::commands {
namespace {

constexpr int kGlyphWidth = 5;
constexpr int kGlyphHeight = 9;
constexpr int kGlyphsInStrip = 16;
constexpr int kBoxGlyph = 0x7F - ' ';

// The characters from the space to the tilde, and then a box.
// clang-format off
constexpr auto kGlyphStrips = std::to_array<std::string_view>({
  "        #    # #   # #    #   ##     ##     #      #   #                                      #",
  "        #    # #   # #   #### ##  # #  #    #     #     #   # # #   #                         #",
  "        #         ##### # #      #  # #          #       #   ###    #                        # ",
  "        #          # #   ###    #    #           #       #  # # # #####        ###          #  ",
  "        #         #####   # #  #    # # #        #       #          #                      #   ",
  "                   # #  ####  #  ## #  #          #     #           #                     #    ",
  "        #          # #    #      ##  ## #          #   #                  #           #   #    ",
  "                                                                          #                    ",
  "                                                                         #                     ",

  " ###    #    ###   ###     #  #####  ###  #####  ###   ###                 #         #     ### ",
  "#   #  ##   #   # #   #   ##  #     #         # #   # #   #               #           #   #   #",
  "#  ##   #       #     #  # #  ####  #        #  #   # #   #   #     #    #    #####    #      #",
  "# # #   #      #    ##  #  #      # ####     #   ###   ####             #               #    # ",
  "##  #   #     #       # #####     # #   #   #   #   #     #              #    #####    #    #  ",
  "#   #   #    #    #   #    #  #   # #   #   #   #   #     #               #           #        ",
  " ###   ###  #####  ###     #   ###   ###    #    ###   ###    #     #      #         #      #  ",
  "                                                                    #                          ",
  "                                                                   #                           ",

  " ###    #   ####   ###  ####  ##### #####  ###  #   #  ###      # #   # #     #   # #   #  ### ",
  "#   #  # #  #   # #   # #   # #     #     #   # #   #   #       # #  #  #     ## ## ##  # #   #",
  "# ### #   # #   # #     #   # #     #     #     #   #   #       # # #   #     # # # ##  # #   #",
  "# # # #   # ####  #     #   # ####  ####  #  ## #####   #       # ##    #     # # # # # # #   #",
  "# ##  ##### #   # #     #   # #     #     #   # #   #   #       # # #   #     #   # #  ## #   #",
  "#     #   # #   # #   # #   # #     #     #   # #   #   #   #   # #  #  #     #   # #  ## #   #",
  " #### #   # ####   ###  ####  ##### #      #### #   #  ###   ###  #   # ##### #   # #   #  ### ",
  "                                                                                               ",
  "                                                                                               ",

  "####   ###  ####   ###  ##### #   # #   # #   # #   # #   # #####  ###  #      ###    #        ",
  "#   # #   # #   # #   #   #   #   # #   # #   # #   # #   #     #  #    #        #   # #       ",
  "#   # #   # #   # #       #   #   # #   # #   #  # #   # #     #   #     #       #  #   #      ",
  "####  #   # ####   ###    #   #   #  # #  # # #   #     #     #    #      #      #             ",
  "#     #   # # #       #   #   #   #  # #  # # #  # #    #    #     #       #     #             ",
  "#     # # # #  #  #   #   #   #   #  # #  ## ## #   #   #   #      #        #    #             ",
  "#      ###  #   #  ###    #    ###    #   #   # #   #   #   #####  ###      #  ###             ",
  "          #                                                                               #####",
  "                                                                                               ",

  " #          #               #         ##        #       #      #  #      ##                    ",
  "  #         #               #        #          #                 #       #                    ",
  "       ###  ####   ####  ####  ###  ####   #### ####   ##     ##  #  #    #   ## #  ####   ### ",
  "          # #   # #     #   # #   #  #    #   # #   #   #      #  # #     #   # # # #   # #   #",
  "       #### #   # #     #   # #####  #    #   # #   #   #      #  ###     #   # # # #   # #   #",
  "      #   # #   # #     #   # #      #    #   # #   #   #      #  #  #    #   # # # #   # #   #",
  "       #### ####   ####  ####  ####  #     #### #   #  ###     #  #   #    ## # # # #   #  ### ",
  "                                              #                #                               ",
  "                                           ###               ##                                ",

  "                         #                                           ##   #   ##          #####",
  "                         #                                          #     #     #         #   #",
  "####   #### # ##   #### ####  #   # #   # #   # #   # #   # #####   #     #     #    #    #   #",
  "#   # #   # ##  # #      #    #   # #   # #   #  # #  #   #    #  ##      #      ## # # # #   #",
  "#   # #   # #      ###   #    #   #  # #  # # #   #   #   #   #     #     #     #      #  #   #",
  "#   # #   # #         #  #    #   #  # #  # # #  # #  #   #  #      #     #     #         #   #",
  "####   #### #     ####    ###  ####   #    # #  #   #  #### #####    ##   #   ##          #####",
  "#         #                                               #               #                    ",
  "#         #                                            ###                                     ",
});
// clang-format on

void draw_glyph(int glyph, int top, int left, image::ImageView out) {
  for (int y = 0; y < kGlyphHeight; ++y) {
    const std::string_view strip = kGlyphStrips.at(glyph / kGlyphsInStrip * kGlyphHeight + y);
    for (int x = 0; x < kGlyphWidth; ++x) {
      if (strip[glyph % kGlyphsInStrip * (kGlyphWidth + 1) + x] == '#')
        image::fill_row(out.at(top + y, left + x), 1, {0, 0, 0});
    }
  }
}

}  // namespace

void draw_text(std::string_view text, image::ImageView out) {
  const int columns = out.box.width / kLetterCell.width;
  const int room = columns * (out.box.height / kLetterCell.height);
  int drawn = 0;
  for (const char c : text) {
    const auto byte = static_cast<std::uint8_t>(c);
    const bool continues_character = (byte & 0xC0U) == 0x80;
    if (continues_character) continue;
    if (drawn == room) return;
    draw_glyph(std::clamp(byte - ' ', 0, kBoxGlyph),
               out.box.top + drawn / columns * kLetterCell.height,
               out.box.left + drawn % columns * kLetterCell.width, out);
    ++drawn;
  }
}

}  // namespace tarmill::loader::commands
