#include "common/base/sealed.h"

#include "common/base/hash.h"

namespace tarmill {

Bytes sealed(std::string_view magic, std::uint32_t version, ByteView body) {
  ByteWriter out;
  out.append(bytes_of(magic));
  out.put<std::uint32_t>(version);
  out.append(body);
  out.put<std::uint64_t>(hash_bytes(out.view()));
  return std::move(out).take();
}

ByteView unsealed(ByteView file, std::string_view magic, std::uint32_t version,
                  std::string_view noun) {
  ByteReader in(file);
  if (text_of(in.take(magic.size())) != magic) throw DataError("it is not a tarmill {}", noun);
  if (const auto found = in.get<std::uint32_t>(); found != version)
    throw DataError("it has format version {}, and this program reads {}", found, version);
  constexpr std::size_t kHashBytes = 8;
  const ByteView body = in.take(in.remaining() - std::min(in.remaining(), kHashBytes));
  if (in.get<std::uint64_t>() != hash_bytes(file.first(file.size() - kHashBytes)))
    throw DataError("it is damaged");
  return body;
}

}  // namespace tarmill
