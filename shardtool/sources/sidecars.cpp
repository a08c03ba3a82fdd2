#include "shardtool/sources/sidecars.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "common/base/hash.h"
#include "common/base/parallel.h"
#include "common/base/progress_bar.h"
#include "common/base/text.h"
#include "shardtool/files/text_file.h"

namespace tarmill::shardtool::sources {
namespace {

constexpr std::uint64_t kMaxSidecarBytes = 16'000'000;

std::string_view without_extension(std::string_view path) {
  const std::size_t dot = path.find_last_of("./");
  return dot != std::string_view::npos && path[dot] == '.' ? path.substr(0, dot) : path;
}

Bytes read_as_utf8(const files::SourceFile& file) {
  const std::string text = files::read_text(file).text;
  return {text.begin(), text.end()};
}

struct Sidecar {
  const files::SourceFile* file = nullptr;
  std::string_view field;
  std::vector<const AnnotatedImage*> owners;  // A list may name one image several times.
  std::optional<Annotation> annotation;       // Empty if the file is left out.
  std::string remark;                         // For `WarningCounts`, if there is anything to say.

  // Reads the file, to learn its size in UTF-8. It is read again when it is packed, since the JSON
  // of a whole dataset may not fit in memory.
  void inspect() {
    const auto is_another_image = [&](const AnnotatedImage* owner) {
      return owner->file->origin != owners.front()->file->origin;
    };
    if (owners.empty()) {
      remark = "left out (.txt or .json that no packed image of the same name takes)";
    } else if (std::ranges::any_of(owners, is_another_image)) {
      remark = fmt::format("left out (named for two images: rename them as x.jpg.{})", field);
    } else if (file->probed.size > kMaxSidecarBytes) {
      remark = fmt::format("left out (.txt or .json of over {})", format_bytes(kMaxSidecarBytes));
    } else {
      const Bytes bytes = file->read(kMaxSidecarBytes);
      try {
        accept(decode_text(bytes));
      } catch (const DataError&) {
        remark = "left out (not text: save them as UTF-8)";
      }
    }
  }

  void accept(const DecodedText& decoded) {
    if (stripped(decoded.text).empty()) {
      const bool is_json = field == kJsonField;
      remark = is_json ? "left out (empty: copy them again)" : "blank (kept, as captions)";
      if (is_json) return;
    } else if (decoded.line_not_unicode > 0) {
      remark = "not UTF-8 (read as Windows-1252: if that is wrong, save them as UTF-8)";
    }
    annotation = Annotation{.field = field,
                            .size = decoded.text.size(),
                            .hash = hash_bytes(bytes_of(decoded.text)),
                            .read = [file = *file] { return read_as_utf8(file); }};
  }
};

// Files are matched by their origins, because a list may give an image any path in the tree.
void find_owners(std::span<const AnnotatedImage> images, std::vector<Sidecar>& sidecars) {
  using Name = std::tuple<const files::Container*, std::string_view, std::string_view>;
  std::map<Name, Sidecar*> by_name;
  for (Sidecar& sidecar : sidecars) {
    const files::SourceFile& file = *sidecar.file;
    by_name.emplace(Name(file.container.get(), without_extension(file.origin), sidecar.field),
                    &sidecar);
  }
  for (const AnnotatedImage& image : images) {
    const std::string_view origin = image.file->origin;
    for (const std::string_view field : {kCaptionField, kJsonField}) {
      if (image.annotations->has(field)) continue;
      auto found = by_name.find({image.file->container.get(), origin, field});
      if (found == by_name.end())
        found = by_name.find({image.file->container.get(), without_extension(origin), field});
      if (found != by_name.end()) found->second->owners.push_back(&image);
    }
  }
}

}  // namespace

std::optional<std::string_view> sidecar_field(std::string_view filename) {
  const std::string extension = lower_case(filename.substr(without_extension(filename).size()));
  if (extension == ".txt") return kCaptionField;
  return extension == ".json" ? std::optional(kJsonField) : std::nullopt;
}

void annotate_from_sidecars(std::span<const AnnotatedImage> images,
                            std::span<const files::SourceFile* const> sidecars,
                            WarningCounts& warnings) {
  std::vector<Sidecar> all;
  all.reserve(sidecars.size());
  for (const files::SourceFile* file : sidecars)
    all.push_back({.file = file, .field = sidecar_field(file->filename()).value_or("")});
  find_owners(images, all);
  ProgressBar bar("reading captions", all.size());
  for_each_in_parallel(all.size(), file_threads(), [&](std::size_t i) {
    all[i].inspect();
    bar.advance();
  });
  for (Sidecar& sidecar : all) {
    if (!sidecar.remark.empty()) warnings.note(sidecar.remark, sidecar.file->where());
    if (const auto annotation = std::exchange(sidecar.annotation, {})) {
      for (const AnnotatedImage* owner : sidecar.owners) owner->annotations->add(*annotation);
    }
  }
}

}  // namespace tarmill::shardtool::sources
