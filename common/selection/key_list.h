#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/storage/object.h"

namespace tarmill::selection {

/// A text file with a key on each line, which may be compressed. It is streamed, and never held.
class KeyText {
 public:
  /// Reads the file once, for its hash. Throws `UsageError` if it is no such list.
  KeyText(const std::string& name, const storage::StorageOptions& storage);

  [[nodiscard]] const std::string& name() const { return file_->name(); }
  /// A hash of the keys in order, which line ends and blank lines do not change.
  [[nodiscard]] std::uint64_t hash() const { return hash_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Reads the file again. Throws `DataError` if it has changed.
  void for_each(const std::function<void(std::string_view)>& visit) const;

 private:
  /// Returns the hash.
  std::uint64_t read(const std::function<void(std::string_view)>& visit) const;

  std::shared_ptr<const storage::Object> file_;
  std::stop_token stop_;
  std::size_t size_ = 0;
  std::uint64_t hash_ = 0;
};

/// A set of keys, in 18 bytes for each, which remembers those that were looked up. Keys are known
/// by 128 bits of hash, so that no two are confused among billions. Any thread may look up.
class KeyList {
 public:
  explicit KeyList(KeyText text);

  [[nodiscard]] const KeyText& text() const { return text_; }
  /// Whether each of `keys` is in the list. Looking many up at once hides the wait for memory.
  [[nodiscard]] std::vector<bool> contains(std::span<const std::string> keys) const;

  struct Matches {
    std::int64_t keys = 0;  // Without repeats, or a header.
    std::int64_t unmatched = 0;
    std::vector<std::string> examples;  // The first keys that are unmatched.
    std::string header;                 // The first line, if it matched nothing and has no digit.
  };
  /// What has never been looked up.
  [[nodiscard]] Matches matches() const;

 private:
  using KeyHash = std::pair<std::uint64_t, std::uint64_t>;

  [[nodiscard]] std::size_t bucket_of(const KeyHash& hash) const;
  /// The place of `hash` in `hashes_`, or the size of that.
  [[nodiscard]] std::size_t place_of(const KeyHash& hash) const;

  KeyText text_;
  std::vector<KeyHash> hashes_;       // Sorted.
  std::vector<std::size_t> buckets_;  // Where each range of hashes starts, and then their end.
  mutable std::vector<std::atomic<bool>> matched_;
};

}  // namespace tarmill::selection
