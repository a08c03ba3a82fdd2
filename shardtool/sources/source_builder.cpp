#include "shardtool/sources/source_builder.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "common/base/parallel.h"
#include "common/base/progress_bar.h"
#include "common/base/text.h"
#include "common/shards/members.h"
#include "shardtool/sources/sidecars.h"

namespace tarmill::shardtool::sources {
namespace {

// The reason to leave a file out, worded for a warning. Empty if the file can be packed.
std::string why_unusable(std::string_view filename, const std::optional<files::FileProbe>& probed) {
  if (!probed) return "broken links or not files";
  if (probed->size == 0) return "empty: copy them again";
  if (probed->size > shards::kMaxMemberBytes)
    return fmt::format("over {}: shrink them", format_bytes(shards::kMaxMemberBytes));
  // Prose may start as these formats do, and a camera's raw file is a TIFF of its thumbnail.
  if (files::converted_format(probed->start()))
    return files::has_image_extension(filename) ? "" : "not named as images";
  if (image::image_field(probed->start())) return "";
  if (const auto format = files::unsupported_format(probed->start()))
    return fmt::format("{}: convert them to JPEG or PNG, as with mogrify -format jpg", *format);
  return "not images";
}

bool is_misnamed(std::string_view filename, std::string_view field) {
  const auto extension = image::extension_of(filename);
  return files::has_image_extension(filename) && (!extension || extension->field != field);
}

}  // namespace

void SourceBuilder::add(shards::Split split, files::SourceFile file, std::string class_name,
                        std::string caption, std::string sort_as) {
  candidates_.push_back({.split = split,
                         .file = std::move(file),
                         .sort_as = std::move(sort_as),
                         .class_name = std::move(class_name)});
  if (!caption.empty())
    candidates_.back().annotations.add(Annotation::holding(kCaptionField, std::move(caption)));
}

void SourceBuilder::add_sidecar(files::SourceFile file) {
  candidates_.push_back({.may_be_image = false, .file = std::move(file)});
}

void SourceBuilder::add_listed(shards::Split split, const files::FileTree& tree,
                               const std::string& path, std::string class_name) {
  if (const files::SourceFile* const file = tree.at(path)) {
    add(split, *file, std::move(class_name));
  } else {
    leave_out("listed but missing: unpack or download the dataset again", path);
  }
}

void SourceBuilder::probe() {
  ProgressBar bar("listing", candidates_.size());
  for_each_in_parallel(candidates_.size(), file_threads(), [&](std::size_t i) {
    Candidate& candidate = candidates_[i];
    const auto probed = candidate.file.container->probe(candidate.file);
    candidate.file.probed = probed.value_or(files::FileProbe());
    candidate.problem = why_unusable(candidate.file.filename(), probed);
    if (!candidate.may_be_image && candidate.problem.empty()) candidate.problem = "not listed";
    candidate.is_sidecar = takes_sidecars_ && probed && !candidate.problem.empty() &&
                           sidecar_field(candidate.file.filename());
    bar.advance();
  });
}

void SourceBuilder::attach_sidecars() {
  std::vector<const files::SourceFile*> sidecars;
  for (const Candidate& candidate : candidates_) {
    if (candidate.is_sidecar) sidecars.push_back(&candidate.file);
  }
  if (sidecars.empty()) return;
  std::vector<AnnotatedImage> images;
  for (Candidate& candidate : candidates_) {
    if (candidate.problem.empty()) images.push_back({&candidate.file, &candidate.annotations});
  }
  annotate_from_sidecars(images, sidecars, source_.warnings);
}

void SourceBuilder::leave_out_unusable() {
  for (const Candidate& candidate : candidates_) {
    if (!candidate.problem.empty() && !candidate.is_sidecar)
      leave_out(candidate.problem, candidate.file.where());
  }
  std::erase_if(candidates_, [](const Candidate& candidate) { return !candidate.problem.empty(); });
}

void SourceBuilder::note_lack_of(std::string_view field, const std::string& what) {
  const auto has_it = [&](const Candidate& candidate) { return candidate.annotations.has(field); };
  if (std::ranges::none_of(candidates_, has_it)) return;
  const std::string remark = fmt::format("packed without {}, which other images have", what);
  for (const Candidate& candidate : candidates_) {
    if (!has_it(candidate)) source_.warnings.note(remark, candidate.file.where());
  }
}

Source SourceBuilder::finish() && {
  if (!std::ranges::is_sorted(candidates_, files::comes_before, &Candidate::sort_key))
    std::ranges::stable_sort(candidates_, files::comes_before, &Candidate::sort_key);
  probe();
  attach_sidecars();
  leave_out_unusable();
  note_lack_of(kCaptionField, "a caption");
  note_lack_of(kJsonField, "a .json file");
  if (source_.classes.empty()) {
    // A folder with no image, such as one of annotations, is not a class.
    std::set<std::string_view> names;
    for (const Candidate& candidate : candidates_) names.insert(candidate.class_name);
    names.erase("");
    source_.classes.assign(names.begin(), names.end());
  }
  std::unordered_map<std::string_view, std::uint32_t> labels;
  for (const std::string& name : source_.classes) labels.emplace(name, labels.size());

  for (const shards::Split split : shards::kSplits) {
    source_.samples[split].reserve(
        static_cast<std::size_t>(std::ranges::count(candidates_, split, &Candidate::split)));
  }
  shards::PerSplit<std::string> last_image;
  for (Candidate& candidate : candidates_) {
    files::SourceFile& file = candidate.file;
    if (const auto field = image::image_field(file.probed.start());
        field && !files::converted_format(file.probed.start()) &&
        is_misnamed(file.filename(), *field)) {
      source_.warnings.note(fmt::format("{0} under another extension (kept, as {0})", *field),
                            file.where());
    }
    SourceSample sample{.name = std::string(files::stem_of(candidate.sort_key())),
                        .path = std::move(file.path),
                        .size = file.probed.size,
                        .annotations = std::move(candidate.annotations)};
    if (!labels.empty()) {
      sample.label = labels.at(candidate.class_name);
    } else if (std::exchange(last_image[candidate.split], file.where()) == file.where()) {
      sample.repeat = source_.samples[candidate.split].back().repeat + 1;
    }
    sample.read = [file = std::move(file)] { return file.read(shards::kMaxMemberBytes); };
    source_.add(candidate.split, std::move(sample));
  }
  return std::move(source_);
}

}  // namespace tarmill::shardtool::sources
