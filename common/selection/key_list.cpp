#include "common/selection/key_list.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/selection/values.h"
#include "common/storage/decompress.h"

namespace tarmill::selection {
namespace {

std::pair<std::uint64_t, std::uint64_t> hash_of_key(std::string_view key) {
  return {hash_bytes(bytes_of(key)), hash_bytes(bytes_of(key), 1)};
}

// Joining files leaves byte-order marks in the middle, and a CSV of one column may quote its cells.
std::string_view key_in(std::string_view line) {
  line = trimmed(without_byte_order_mark(line));
  const bool is_quoted = line.size() >= 2 && line.starts_with('"') && line.ends_with('"');
  return is_quoted ? line.substr(1, line.size() - 2) : line;
}

}  // namespace

KeyText::KeyText(const std::string& name, const storage::StorageOptions& storage)
    : file_(storage::open_object(name, storage)),
      stop_(storage.stop),
      hash_(read([this](std::string_view /*key*/) { ++size_; })) {}

void KeyText::for_each(const std::function<void(std::string_view)>& visit) const {
  if (read(visit) != hash_)
    throw DataError("{}: changed while it was being read. Run the command again.", name());
}

std::uint64_t KeyText::read(const std::function<void(std::string_view)>& visit) const {
  const auto stream = storage::decompressed(file_->stream(), name(), stop_);
  std::uint64_t hash = 0;
  Bytes block(1 << 16);
  std::string rest;  // The text that no line end has followed yet.
  for (bool at_end = false; !at_end;) {
    if (stop_.stop_requested()) throw Cancelled();
    const std::string_view more = text_of(stream->fill(block, stop_));
    at_end = more.empty();
    if (more.find('\0') != std::string_view::npos) {
      throw UsageError("{}: is not UTF-8 text. Save it as such, with a key on each line.", name());
    }
    rest += at_end ? "\n" : more;
    auto start = rest.begin();
    const auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };
    for (auto end = start; (end = std::find_if(start, rest.end(), is_line_end)) != rest.end();
         start = end + 1) {
      const std::string_view key = key_in({start, end});
      if (key.empty()) continue;
      hash = hash_bytes(bytes_of(key), hash);
      visit(key);
    }
    rest.erase(rest.begin(), start);
    if (rest.size() > kMaxValueBytes) {
      throw UsageError("{}: has a line of over {} bytes. Put one key on each line.", name(),
                       kMaxValueBytes);
    }
  }
  return hash;
}

KeyList::KeyList(KeyText text) : text_(std::move(text)) {
  hashes_.reserve(text_.size());
  text_.for_each([&](std::string_view key) { hashes_.push_back(hash_of_key(key)); });
  std::ranges::sort(hashes_);
  hashes_.erase(std::ranges::unique(hashes_).begin(), hashes_.end());
  matched_ = std::vector<std::atomic<bool>>(hashes_.size());

  constexpr std::size_t kKeysInBucket = 8;
  buckets_.resize(hashes_.size() / kKeysInBucket + 2);
  for (const KeyHash& hash : hashes_) ++buckets_[bucket_of(hash) + 1];
  std::partial_sum(buckets_.begin(), buckets_.end(), buckets_.begin());
}

std::size_t KeyList::bucket_of(const KeyHash& hash) const {
  return static_cast<std::size_t>(__uint128_t{hash.first} * (buckets_.size() - 1) >> 64U);
}

std::size_t KeyList::place_of(const KeyHash& hash) const {
  const std::size_t bucket = bucket_of(hash);
  for (std::size_t place = buckets_[bucket]; place < buckets_[bucket + 1]; ++place) {
    if (hashes_[place] == hash) return place;
  }
  return hashes_.size();
}

std::vector<bool> KeyList::contains(std::span<const std::string> keys) const {
  constexpr std::size_t kHashesInCacheLine = 4;
  std::vector<KeyHash> hashes;
  hashes.reserve(keys.size());
  for (const std::string& key : keys)
    __builtin_prefetch(&buckets_[bucket_of(hashes.emplace_back(hash_of_key(key)))]);
  for (const KeyHash& hash : hashes) {
    const std::size_t bucket = bucket_of(hash);
    for (std::size_t place = buckets_[bucket]; place < buckets_[bucket + 1];
         place += kHashesInCacheLine)
      __builtin_prefetch(&hashes_[place]);
  }
  std::vector<bool> found;
  for (const KeyHash& hash : hashes) {
    const std::size_t place = place_of(hash);
    found.push_back(place < hashes_.size());
    if (found.back() && !matched_[place]) matched_[place].store(true, std::memory_order_relaxed);
  }
  return found;
}

KeyList::Matches KeyList::matches() const {
  constexpr std::size_t kExamples = 3;
  Matches matches{.keys = std::ssize(hashes_),
                  .unmatched = std::ranges::count_if(matched_, std::logical_not())};
  if (matches.unmatched == 0) return matches;
  bool is_first = true;
  text_.for_each([&](std::string_view key) {
    const bool may_be_header = std::exchange(is_first, false);
    if (matches.examples.size() == kExamples || key == matches.header) return;
    if (const std::size_t place = place_of(hash_of_key(key));
        place == hashes_.size() || matched_[place])
      return;
    if (may_be_header && key.find_first_of("0123456789") == std::string_view::npos) {
      matches.header = key;
      --matches.keys;
      --matches.unmatched;
    } else if (std::ranges::count(matches.examples, key) == 0) {
      matches.examples.emplace_back(key);
    }
  });
  return matches;
}

}  // namespace tarmill::selection
