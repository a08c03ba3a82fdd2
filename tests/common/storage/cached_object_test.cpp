#include "common/storage/cached_object.h"

#include "common/storage/block_file.h"
#include "tests/support/support.h"

namespace tarmill::storage {
namespace {

/// An object in memory that counts how often each of its bytes is read.
class TalliedObject final : public Object {
 public:
  TalliedObject(ByteView bytes, std::vector<int>& tally) : bytes_(bytes), tally_(tally) {}

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] Identity identity() const override { return {.size = bytes_.size()}; }
  void read(std::uint64_t offset, std::span<std::uint8_t> into,
            const std::stop_token& /*stop*/) const override {
    std::ranges::copy(bytes_.subspan(offset, into.size()), into.begin());
    for (int& count : std::span(tally_).subspan(offset, into.size())) ++count;
  }

 private:
  std::string name_ = "tallied";
  ByteView bytes_;
  std::vector<int>& tally_;
};

}  // namespace

// Long and short reads are stored in different ways, and share the blocks at their ends.
TEST(CachedObject, FetchesEachByteOnceHoweverTheReadsFall) {
  constexpr std::size_t kBlock = BlockFile::kBlockBytes;
  for (int seed = 0; seed < 12; ++seed) {
    Random random = random_for(seed);
    const auto some_bytes = [&](std::size_t blocks) {
      return random.below(blocks) * kBlock + (random.below(2) == 0 ? 0 : random.below(kBlock));
    };
    const Bytes original = random_bytes(400 * kBlock + some_bytes(1), random);
    std::vector<int> tally(original.size());
    const TempFolder folder;
    const auto cache = std::make_shared<Cache>(folder / "cache", 1U << 30U);
    ASSERT_NE(cache->folder(), nullptr);
    const auto object = through_cache(std::make_unique<TalliedObject>(original, tally), cache);
    const auto check = [&](std::size_t offset, std::size_t size) {
      Bytes bytes(std::min(size, original.size() - offset));
      object->read(offset, bytes, {});
      EXPECT_TRUE(std::ranges::equal(bytes, ByteView(original).subspan(offset, bytes.size())))
          << seed;
    };
    for (int i = 0; i < 20; ++i) check(some_bytes(400), some_bytes(i % 5 == 4 ? 200 : 4));
    check(0, original.size());
    check(0, original.size());
    EXPECT_EQ(std::ranges::count(tally, 1), std::ssize(tally)) << seed;
  }
}

}  // namespace tarmill::storage
