#include "shardtool/sources/imagenet_labels.h"

#include <algorithm>
#include <array>

#include "common/base/text.h"
#include "shardtool/files/matlab_file.h"
#include "shardtool/files/table.h"
#include "shardtool/files/text_file.h"

namespace tarmill::shardtool::sources {
namespace {

constexpr std::string_view kGroundTruth = "validation_ground_truth.txt";
constexpr std::string_view kKaggleSolution = "LOC_val_solution.csv";
constexpr std::array<std::string_view, 3> kWnidLists{"LOC_synset_mapping.txt", "synset_words.txt",
                                                     "synsets.txt"};

std::string first_word(std::string_view line) {
  return std::string(line.substr(0, line.find_first_of(" \t")));
}

// Maps the devkit's class IDs to wnids. The IDs are not in the order of the labels.
std::map<std::int64_t, std::string> read_devkit_ids(const files::FileTree& tree) {
  std::map<std::int64_t, std::string> ids;
  if (const files::SourceFile* const meta = tree.find("meta.mat")) {
    for (const auto& row :
         files::read_matlab_table(*meta, "synsets", {"ILSVRC2012_ID", "WNID", "num_children"})) {
      if (row[2] == "0") ids[parse_integer(row[0]).value_or(0)] = row[1];
    }
  } else if (const files::SourceFile* const map = tree.find("map_clsloc.txt")) {
    for (const std::string& line : files::read_lines(*map)) {
      const std::string wnid = first_word(line);
      ids[parse_integer(first_word(stripped(std::string_view(line).substr(wnid.size()))))
              .value_or(0)] = wnid;
    }
  }
  return ids;
}

void read_devkit(const files::FileTree& tree, ImagenetLabels& labels) {
  const auto ids = read_devkit_ids(tree);
  for (const auto& [id, wnid] : ids) labels.classes.insert(wnid);
  const files::SourceFile* const truth =
      tree.find([](const files::SourceFile& file) { return file.path.ends_with(kGroundTruth); });
  if (truth == nullptr || ids.empty()) return;
  std::int64_t number = 0;
  for (const std::string& line : files::read_lines(*truth)) {
    const auto wnid = ids.find(parse_integer(line).value_or(-1));
    if (wnid == ids.end()) {
      throw DataError("{}:{}: '{}' is not the number of a class. Download the devkit again.",
                      truth->where(), number + 1, line);
    }
    labels.validation[++number] = wnid->second;
  }
}

void read_kaggle_solution(const files::SourceFile& file, ImagenetLabels& labels) {
  for (const files::Row& row : files::split_table(files::read_text(file).text, ',')) {
    const auto number = validation_number(row[0]);
    if (!number) continue;
    const std::string wnid = first_word(row.cells.back());
    if (!is_wnid(wnid))
      throw DataError("{}: gives no class for {}. Download it again.", file.where(), row[0]);
    labels.classes.insert(labels.validation[*number] = wnid);
  }
}

// Reads Caffe's val.txt. Kaggle's val.txt is ignored: its names have no extension, and its numbers
// are not labels.
void read_caffe_list(const files::SourceFile& file, ImagenetLabels& labels) {
  const std::vector<std::string> classes(labels.classes.begin(), labels.classes.end());
  for (const std::string& line : files::read_lines(file)) {
    const std::string name = first_word(line);
    const auto number = validation_number(name);
    if (!number || !files::has_image_extension(name)) return;
    const auto label = parse_integer(stripped(std::string_view(line).substr(name.size())));
    if (!label || *label < 0 || *label >= std::ssize(classes)) {
      throw DataError(
          "{}: '{}' has no label below {}, the number of classes. Add synsets.txt, which lists all "
          "of them.",
          file.where(), line, classes.size());
    }
    labels.validation[*number] = classes[static_cast<std::size_t>(*label)];
  }
}

}  // namespace

bool is_wnid(std::string_view name) {
  return name.size() == 9 && name[0] == 'n' &&
         name.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

std::optional<std::int64_t> validation_number(std::string_view name) {
  constexpr std::string_view kStart = "ILSVRC2012_val_";
  if (!name.starts_with(kStart)) return std::nullopt;
  return parse_integer(name.substr(0, name.find('.')).substr(kStart.size()));
}

bool is_imagenet_table(std::string_view filename) {
  return filename.ends_with(kGroundTruth) || filename.starts_with("LOC_") ||
         filename == "meta.mat" || filename == "map_clsloc.txt" ||
         std::ranges::find(kWnidLists, filename) != kWnidLists.end();
}

ImagenetLabels read_imagenet_labels(files::FileTree& tree, std::set<std::string> present) {
  ImagenetLabels labels{.classes = std::move(present)};
  tree.unpack([](const files::SourceFile& file) {
    return file.filename().starts_with("ILSVRC2012_devkit_t12.");
  });
  read_devkit(tree, labels);
  for (const std::string_view name : kWnidLists) {
    const files::SourceFile* const list = tree.find(name);
    for (const std::string& line :
         list == nullptr ? std::vector<std::string>() : files::read_lines(*list)) {
      if (is_wnid(first_word(line))) labels.classes.insert(first_word(line));
    }
  }
  if (const files::SourceFile* const solution = tree.find(kKaggleSolution);
      solution != nullptr && labels.validation.empty()) {
    read_kaggle_solution(*solution, labels);
  }
  if (const files::SourceFile* const list = tree.find("val.txt");
      list != nullptr && labels.validation.empty()) {
    read_caffe_list(*list, labels);
  }
  return labels;
}

}  // namespace tarmill::shardtool::sources
