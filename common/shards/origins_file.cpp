#include "common/shards/origins_file.h"

#include "common/base/log.h"
#include "common/base/sealed.h"
#include "common/shards/index_store.h"

namespace tarmill::shards {
namespace {

constexpr std::string_view kOriginsMagic = "TMILLORG";
constexpr std::uint32_t kOriginsVersion = 1;
constexpr std::uint64_t kMaxOriginsBytes = 4ULL << 30U;

}  // namespace

void OriginsWriter::add(std::string_view key, const Origin& origin) {
  entries_.put_text(key);
  entries_.put_text(origin.path);
  entries_.put<std::uint64_t>(origin.hash);
}

Bytes OriginsWriter::finish(ShardSignature shard) && {
  ByteWriter body;
  body.put<std::uint64_t>(shard.size);
  body.put<std::uint64_t>(shard.probe);
  body.append(std::move(entries_).take());
  return sealed(kOriginsMagic, kOriginsVersion, body.view());
}

OriginsByKey decode_origins(ByteView file, ShardSignature shard) {
  ByteReader body(unsealed(file, kOriginsMagic, kOriginsVersion, "file of origins"));
  if (body.get<std::uint64_t>() != shard.size || body.get<std::uint64_t>() != shard.probe)
    throw DataError("it belongs to another shard");
  OriginsByKey origins;
  while (!body.at_end()) {
    Origin& origin = origins[std::string(body.get_text())];
    origin.path = body.get_text();
    origin.hash = body.get<std::uint64_t>();
  }
  return origins;
}

OriginsByKey find_origins(const std::string& shard, ShardSignature signature) {
  const auto name = name_beside(shard, kOriginsExtension);
  const auto file = name ? find_index_file(*name, {}) : nullptr;
  if (!file) return {};
  try {
    return decode_origins(storage::read_whole(*file, kMaxOriginsBytes), signature);
  } catch (const DataError& error) {
    log::warning("{}: not used, because {}. Copy it again.", file->name(), error.what());
    return {};
  }
}

}  // namespace tarmill::shards
