#include "common/shards/origins_file.h"

#include "tests/support/support.h"

namespace tarmill::shards {

TEST(OriginsFile, ReadsBackOnlyWholeAndForItsOwnShard) {
  const OriginsByKey origins{{"0_a", {"cat/a\n\xE9.jpg", 7}}, {"1_b", {"b.png", UINT64_MAX}}};
  const ShardSignature shard{.size = 10, .probe = 20};
  OriginsWriter writer;
  for (const auto& [key, origin] : origins) writer.add(key, origin);
  const Bytes file = std::move(writer).finish(shard);
  EXPECT_EQ(decode_origins(file, shard), origins);
  EXPECT_THROW((void)decode_origins(file, {.size = 10, .probe = 21}), DataError);
  for (std::size_t size = 0; size < file.size(); ++size)
    EXPECT_THROW((void)decode_origins(ByteView(file).first(size), shard), DataError) << size;
}

}  // namespace tarmill::shards
