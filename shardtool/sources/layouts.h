#pragma once

#include <optional>

#include "shardtool/files/file_tree.h"
#include "shardtool/sources/source.h"

/// One function for each layout in docs/datasets.md. Each lists a tree that has its layout, and
/// returns nothing for any other, except that `list_image_folders` accepts every tree.
namespace tarmill::shardtool::sources {

[[nodiscard]] std::optional<Source> list_cifar(files::FileTree& tree);
[[nodiscard]] std::optional<Source> list_flowers(files::FileTree& tree);
[[nodiscard]] std::optional<Source> list_food(files::FileTree& tree);
[[nodiscard]] Source list_image_folders(const files::FileTree& tree, const SourceOptions& options);
[[nodiscard]] std::optional<Source> list_image_lists(const files::FileTree& tree,
                                                     const SourceOptions& options);
[[nodiscard]] std::optional<Source> list_imagenet(files::FileTree& tree,
                                                  const SourceOptions& options);
[[nodiscard]] std::optional<Source> list_mnist(files::FileTree& tree);
[[nodiscard]] std::optional<Source> list_tiny_imagenet(files::FileTree& tree);

}  // namespace tarmill::shardtool::sources
