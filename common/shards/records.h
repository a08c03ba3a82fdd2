#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace tarmill::shards {

/// An array of an index, which either owns its values or shows those in a mapped file.
template <class T>
class Records {
 public:
  /// The values, for changing them. Requires that they are not mapped.
  [[nodiscard]] std::vector<T>& own() { return own_; }
  /// Frees the values, and shows `copy` in their place, which must outlive this object.
  void replace_by(std::span<const T> copy) {
    own_ = std::vector<T>();
    mapped_ = copy;
  }

  [[nodiscard]] std::span<const T> view() const { return mapped_.empty() ? own_ : mapped_; }
  [[nodiscard]] auto begin() const { return view().begin(); }
  [[nodiscard]] auto end() const { return view().end(); }
  [[nodiscard]] std::size_t size() const { return view().size(); }
  [[nodiscard]] bool empty() const { return view().empty(); }
  [[nodiscard]] const T& operator[](std::size_t i) const { return view()[i]; }

  bool operator==(const Records& other) const { return std::ranges::equal(view(), other.view()); }

 private:
  std::vector<T> own_;
  std::span<const T> mapped_;
};

}  // namespace tarmill::shards
