#include "common/protocol/messages.h"

#include <bit>

#include "common/batch/job.h"

namespace tarmill::protocol {
namespace {

constexpr std::string_view kMagic = "TMIL";
constexpr std::size_t kIdOffset = 8;

enum class Kind : std::uint16_t {  // NOLINT(performance-enum-size): two bytes on the wire.
  describe = 1,
  fetch = 2,
  ping = 3,
  fetch_into = 4,
  describe_outputs = 5,
  ask_profile = 6,
  description = 129,
  batch = 130,
  pong = 131,
  profile = 132,
  error_reply = 255,
};

struct Header {
  Kind kind;
  std::uint64_t id;
};

ByteWriter start_message(Kind kind, std::uint64_t id) {
  ByteWriter out;
  out.append(bytes_of(kMagic));
  out.put<std::uint16_t>(kVersion);
  out.put<std::uint16_t>(static_cast<std::uint16_t>(kind));
  out.put<std::uint64_t>(id);
  return out;
}

Header read_header(ByteReader& in) {
  if (text_of(in.take(kMagic.size())) != kMagic) throw DataError("it is not a tarmill message");
  const auto version = in.get<std::uint16_t>();
  const auto kind = static_cast<Kind>(in.get<std::uint16_t>());
  // An error reply is the same in every version, so that a mismatch can be explained.
  if (version != kVersion && kind != Kind::error_reply) {
    throw DataError("it has protocol version {}, and this program speaks {}. Upgrade the older one",
                    version, kVersion);
  }
  return {.kind = kind, .id = in.get<std::uint64_t>()};
}

template <class T>
T read_within(ByteReader& in, std::string_view name, T min, T max) {
  const T value = in.get<T>();
  if (value < min || value > max) {
    throw DataError("its {} is {}, outside {} to {}", name, value, min, max);
  }
  return value;
}

Fetch read_fetch(ByteReader& in) {
  return {
      .micro_batch = {.first =
                          read_within<std::int64_t>(in, "first position", 0, recipe::kMaxPosition),
                      .count = read_within<std::int32_t>(in, "count", 1, batch::kMaxMicroBatch),
                      .following = read_within<std::int32_t>(in, "hint", 0, 1 << 16),
                      .stride = read_within<std::int64_t>(in, "stride", 0, std::int64_t{1} << 32)},
      .job = std::string(in.get_text())};
}

void write_dataset(ByteWriter& out, const shards::DatasetInfo& dataset) {
  out.put<std::uint64_t>(dataset.fingerprint);
  out.put<std::int64_t>(dataset.samples);
  out.put<std::uint64_t>(dataset.needed_bytes);
  out.put<std::uint8_t>(dataset.sorted_by_class ? 1 : 0);
  out.put<std::int32_t>(dataset.top_label);
  out.put_text(dataset.top_label_shard);
  out.put_text(dataset.top_label_key);
  out.put<std::uint32_t>(static_cast<std::uint32_t>(dataset.class_names.size()));
  for (const std::string& name : dataset.class_names) out.put_text(name);
  out.put<std::uint64_t>(dataset.layout);
  out.put<std::uint32_t>(static_cast<std::uint32_t>(dataset.shards.size()));
  for (const auto& [name, samples, fingerprint] : dataset.shards) {
    out.put_text(name);
    out.put<std::int64_t>(samples);
    out.put<std::uint64_t>(fingerprint);
  }
  out.put<std::uint64_t>(dataset.reinforcement_fingerprint);
  out.put<std::int32_t>(dataset.reinforcement_classes);
  out.put<std::int32_t>(dataset.reinforcement_size.height);
  out.put<std::int32_t>(dataset.reinforcement_size.width);
  out.put<std::uint64_t>(dataset.shards_signature);
  out.put<std::uint8_t>(dataset.is_counted ? 1 : 0);
  out.put<std::uint32_t>(static_cast<std::uint32_t>(dataset.sources.size()));
  for (const shards::SourceSummary& source : dataset.sources) {
    for (const std::string* text : {&source.name, &source.rules, &source.lists})
      out.put_text(*text);
    out.put<std::int64_t>(source.samples);
    out.put<std::uint64_t>(std::bit_cast<std::uint64_t>(source.share));
    out.put<std::uint64_t>(std::bit_cast<std::uint64_t>(source.most_passes));
  }
}

shards::DatasetInfo read_dataset(ByteReader& in) {
  shards::DatasetInfo dataset{
      .fingerprint = in.get<std::uint64_t>(),
      .samples = read_within<std::int64_t>(in, "sample count", 1, recipe::kMaxPosition),
      .needed_bytes = in.get<std::uint64_t>(),
      .sorted_by_class = in.get<std::uint8_t>() != 0,
      .top_label = read_within<std::int32_t>(in, "top label", -1, 1 << 24),
      .top_label_shard = std::string(in.get_text()),
      .top_label_key = std::string(in.get_text())};
  for (auto left = in.get<std::uint32_t>(); left > 0; --left) {
    dataset.class_names.emplace_back(in.get_text());
  }
  dataset.layout = in.get<std::uint64_t>();
  for (auto left = in.get<std::uint32_t>(); left > 0; --left) {
    dataset.shards.push_back(
        {.name = std::string(in.get_text()),
         .samples = read_within<std::int64_t>(in, "shard's sample count", 0, dataset.samples),
         .fingerprint = in.get<std::uint64_t>()});
  }
  dataset.reinforcement_fingerprint = in.get<std::uint64_t>();
  dataset.reinforcement_classes = in.get<std::int32_t>();
  dataset.reinforcement_size = {.height = in.get<std::int32_t>(), .width = in.get<std::int32_t>()};
  if (in.at_end()) return dataset;
  dataset.shards_signature = in.get<std::uint64_t>();
  dataset.is_counted = in.get<std::uint8_t>() != 0;
  for (auto left = in.at_end() ? 0 : in.get<std::uint32_t>(); left > 0; --left) {
    dataset.sources.push_back(
        {.name = std::string(in.get_text()),
         .rules = std::string(in.get_text()),
         .lists = std::string(in.get_text()),
         .samples = read_within<std::int64_t>(in, "source's sample count", 1, dataset.samples),
         .share = std::bit_cast<double>(in.get<std::uint64_t>()),
         .most_passes = std::bit_cast<double>(in.get<std::uint64_t>())});
  }
  return dataset;
}

void write_batch(ByteWriter& out, const batch::Batch& batch) {
  out.put<std::int64_t>(batch.first);
  out.put<std::uint32_t>(static_cast<std::uint32_t>(batch.fields.size()));
  for (const auto& [name, array] : batch.fields) {
    out.put_text(name);
    out.put<std::uint8_t>(static_cast<std::uint8_t>(array.dtype));
    out.put<std::uint8_t>(static_cast<std::uint8_t>(array.shape.size()));
    for (const std::int64_t length : array.shape) out.put<std::int64_t>(length);
  }
  out.put<std::uint32_t>(static_cast<std::uint32_t>(batch.bad.size()));
  for (const batch::BadSample& bad : batch.bad) {
    out.put<std::int64_t>(bad.sample);
    for (const auto* text : {&bad.shard, &bad.key, &bad.reason}) out.put_text(*text);
  }
}

// Takes the array from the start of `shm_pixels` if its frame is empty.
Array read_array(ByteReader& in, const Frame& frame, Frame& shm_pixels) {
  Array array{.dtype = static_cast<DType>(read_within<std::uint8_t>(in, "element type", 1, 3)),
              .bytes = frame.bytes,
              .owner = frame.owner};
  std::uint64_t size = size_of(array.dtype);
  for (auto left = read_within<std::uint8_t>(in, "rank", 1, 8); left > 0; --left) {
    array.shape.push_back(read_within<std::int64_t>(in, "length", 0, recipe::kMaxPosition));
    if (__builtin_mul_overflow(size, array.shape.back(), &size)) throw DataError("it is too large");
  }
  if (frame.bytes.empty() && batch::holds_images(array) && size <= shm_pixels.bytes.size()) {
    array.bytes = std::exchange(shm_pixels.bytes, shm_pixels.bytes.subspan(size)).first(size);
    array.owner = shm_pixels.owner;
  }
  if (size != array.bytes.size()) throw DataError("a field does not have the size it declares");
  // ZeroMQ leaves small frames at any address within its receive buffer.
  if (reinterpret_cast<std::uintptr_t>(array.bytes.data()) % size_of(array.dtype) != 0) {
    auto aligned = std::make_shared<Bytes>(array.bytes.begin(), array.bytes.end());
    array.bytes = *aligned;
    array.owner = std::move(aligned);
  }
  return array;
}

batch::Batch read_batch(ByteReader& in, std::span<const Frame> frames, Frame shm_pixels) {
  batch::Batch batch{.first = in.get<std::int64_t>()};
  if (in.get<std::uint32_t>() != frames.size()) throw DataError("it lacks a frame for each field");
  for (const Frame& frame : frames) {
    const std::string name(in.get_text());
    batch.fields[name] = read_array(in, frame, shm_pixels);
  }
  for (auto left = in.get<std::uint32_t>(); left > 0; --left) {
    batch.bad.push_back({.sample = in.get<std::int64_t>(),
                         .shard = std::string(in.get_text()),
                         .key = std::string(in.get_text()),
                         .reason = std::string(in.get_text())});
  }
  return batch;
}

Pong read_pong(ByteReader& in) {
  Pong pong{.instance = in.get<std::uint64_t>(),
            .fingerprints = {.train = in.get<std::uint64_t>(), .val = in.get<std::uint64_t>()}};
  pong.shm_domain = in.get<std::uint64_t>();
  for (std::int64_t& part : pong.stage_times.nanoseconds) part = in.get<std::int64_t>();
  if (in.at_end()) return pong;  // The first release's pongs end here.
  pong.served = {.samples = in.get<std::int64_t>(),
                 .bad_samples = in.get<std::int64_t>(),
                 .errors = in.get<std::int64_t>()};
  if (in.at_end()) return pong;
  pong.signatures = {.train = in.get<std::uint64_t>(), .val = in.get<std::uint64_t>()};
  return pong;
}

void write_profile(ByteWriter& out, const Profile& profile) {
  for (const std::int64_t count :
       {profile.samples, profile.decoded_images, profile.progressive_images})
    out.put<std::int64_t>(count);
  out.put<std::uint32_t>(static_cast<std::uint32_t>(profile.threads.size()));
  for (const auto& [id, time] : profile.threads) {
    out.put<std::int32_t>(id);
    out.put_text(time.name);
    out.put<std::int64_t>(time.nanoseconds);
  }
}

Profile read_profile(ByteReader& in) {
  const auto read_count = [&] {
    return read_within<std::int64_t>(in, "count", 0, recipe::kMaxPosition);
  };
  Profile profile{
      .samples = read_count(), .decoded_images = read_count(), .progressive_images = read_count()};
  for (auto left = in.get<std::uint32_t>(); left > 0; --left) {
    ThreadTime& time = profile.threads[in.get<std::int32_t>()];
    time = {.name = std::string(in.get_text()), .nanoseconds = read_count()};
  }
  return profile;
}

Bytes reply_header(const Reply& reply) {
  ByteWriter out;
  if (const auto* description = std::get_if<Description>(&reply.body)) {
    out = start_message(Kind::description, reply.id);
    out.put<std::uint8_t>(description->dataset ? 1 : 0);
    if (description->dataset) write_dataset(out, *description->dataset);
  } else if (const auto* pong = std::get_if<Pong>(&reply.body)) {
    out = start_message(Kind::pong, reply.id);
    out.put<std::uint64_t>(pong->instance);
    for (const shards::Split split : shards::kSplits)
      out.put<std::uint64_t>(pong->fingerprints[split]);
    out.put<std::uint64_t>(pong->shm_domain);
    for (const std::int64_t part : pong->stage_times.nanoseconds) out.put<std::int64_t>(part);
    out.put<std::int64_t>(pong->served.samples);
    out.put<std::int64_t>(pong->served.bad_samples);
    out.put<std::int64_t>(pong->served.errors);
    for (const shards::Split split : shards::kSplits)
      out.put<std::uint64_t>(pong->signatures[split]);
  } else if (const auto* profile = std::get_if<Profile>(&reply.body)) {
    out = start_message(Kind::profile, reply.id);
    write_profile(out, *profile);
  } else if (const auto* error_reply = std::get_if<ErrorReply>(&reply.body)) {
    out = start_message(Kind::error_reply, reply.id);
    out.put<std::uint8_t>(static_cast<std::uint8_t>(error_reply->status));
    out.put_text(error_reply->message);
  } else {
    out = start_message(Kind::batch, reply.id);
    write_batch(out, std::get<batch::Batch>(reply.body));
  }
  return std::move(out).take();
}

}  // namespace

Bytes encode_request(const Request& request) {
  ByteWriter out;
  if (const auto* fetch = std::get_if<Fetch>(&request.body)) {
    out = start_message(fetch->shm ? Kind::fetch_into : Kind::fetch, request.id);
    out.put<std::int64_t>(fetch->micro_batch.first);
    out.put<std::int32_t>(fetch->micro_batch.count);
    out.put<std::int32_t>(fetch->micro_batch.following);
    out.put<std::int64_t>(fetch->micro_batch.stride);
    out.put_text(fetch->job);
    if (fetch->shm) {
      out.put<std::int32_t>(fetch->shm->process);
      out.put<std::int32_t>(fetch->shm->descriptor);
      out.put<std::uint64_t>(fetch->shm->token);
    }
  } else if (const auto* describe = std::get_if<Describe>(&request.body)) {
    const bool has_outputs = !describe->outputs.empty();
    out = start_message(has_outputs ? Kind::describe_outputs : Kind::describe, request.id);
    out.put<std::uint8_t>(static_cast<std::uint8_t>(describe->split));
    if (has_outputs) out.put_text(describe->outputs);
  } else {
    out = start_message(std::holds_alternative<Ping>(request.body) ? Kind::ping : Kind::ask_profile,
                        request.id);
  }
  return std::move(out).take();
}

Request decode_request(ByteView frame) {
  ByteReader in(frame);
  const Header header = read_header(in);
  Request request{.id = header.id};
  if (header.kind == Kind::describe || header.kind == Kind::describe_outputs) {
    request.body =
        Describe{.split = shards::kSplits.at(read_within<std::uint8_t>(in, "split", 0, 1)),
                 .outputs = std::string(header.kind == Kind::describe ? "" : in.get_text())};
  } else if (header.kind == Kind::fetch) {
    request.body = read_fetch(in);
  } else if (header.kind == Kind::fetch_into) {
    Fetch fetch = read_fetch(in);
    fetch.shm = {.process = in.get<std::int32_t>(),
                 .descriptor = in.get<std::int32_t>(),
                 .token = in.get<std::uint64_t>()};
    request.body = std::move(fetch);
  } else if (header.kind == Kind::ping) {
    request.body = Ping{};
  } else if (header.kind == Kind::ask_profile) {
    request.body = AskProfile{};
  } else {
    throw DataError("its kind, {}, is no request", static_cast<int>(header.kind));
  }
  // Trailing bytes are refused: what a newer client appends may change the meaning of the rest.
  if (!in.at_end()) throw DataError("it is longer than its kind allows");
  return request;
}

std::uint64_t id_of(ByteView frame) {
  if (frame.size() < kIdOffset + sizeof(std::uint64_t)) return 0;
  return ByteReader(frame.subspan(kIdOffset)).get<std::uint64_t>();
}

std::vector<Frame> encode_reply(const Reply& reply) {
  std::vector frames{Frame::holding(DType::u8, reply_header(reply))};
  if (const auto* batch = std::get_if<batch::Batch>(&reply.body)) {
    for (const auto& [name, array] : batch->fields) frames.push_back(array);
  }
  return frames;
}

Reply decode_reply(const std::vector<Frame>& frames, const Frame& shm_pixels) {
  ByteReader in(frames.at(0).bytes);
  const Header header = read_header(in);
  Reply reply{.id = header.id};
  if (header.kind == Kind::description) {
    if (in.get<std::uint8_t>() != 0) reply.body = Description{.dataset = read_dataset(in)};
  } else if (header.kind == Kind::batch) {
    reply.body = read_batch(in, std::span(frames).subspan(1), shm_pixels);
  } else if (header.kind == Kind::pong) {
    reply.body = read_pong(in);
  } else if (header.kind == Kind::profile) {
    reply.body = read_profile(in);
  } else if (header.kind == Kind::error_reply) {
    reply.body =
        ErrorReply{.status = static_cast<ExitStatus>(read_within<std::uint8_t>(in, "status", 1, 2)),
                   .message = std::string(in.get_text())};
  } else {
    throw DataError("its kind, {}, is no reply", static_cast<int>(header.kind));
  }
  return reply;
}

}  // namespace tarmill::protocol
