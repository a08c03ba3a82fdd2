#pragma once

#include <vector>

#include "shardtool/sources/image_list.h"

namespace tarmill::shardtool::sources {

/// A file of the tree that may be a list of images.
struct PossibleList {
  const files::SourceFile* file = nullptr;
  ListEvidence evidence = ListEvidence::found;
};

/// The lists that were given as sources, or else the tables at the top of a tree with no class
/// folders.
[[nodiscard]] std::vector<PossibleList> find_lists(const files::FileTree& tree);

/// Where to look if `find_lists` yields no images: Hugging Face's `metadata` files in any folder,
/// and, unless folders are classes, JSON Lines at the top and the tables of a flat archive or of a
/// split's folder.
[[nodiscard]] std::vector<PossibleList> find_further_lists(const files::FileTree& tree,
                                                           const SourceOptions& options);

}  // namespace tarmill::shardtool::sources
