#include "common/client/shm_pool.h"

#include <pthread.h>

#include <atomic>

namespace tarmill::client {
namespace {

// A forked child shares the memory of the batches that it inherits, so that memory must not be
// reused. The count changes in both processes.
std::uint64_t fork_count() {
  static std::atomic<std::uint64_t> count = 0;
  [[maybe_unused]] static const int registered = pthread_atfork([] { ++count; }, nullptr, nullptr);
  return count;
}

std::size_t image_bytes_per_sample(const batch::Batch& batch) {
  std::size_t bytes = 0;
  for (const auto& [name, field] : batch.fields)
    bytes += batch::holds_images(field) ? field.bytes.size() : 0;
  return bytes / static_cast<std::size_t>(std::max<std::int64_t>(batch.count(), 1));
}

}  // namespace

std::optional<protocol::ShmHandle> ShmPool::acquire(std::uint64_t id, int count,
                                                    std::size_t sample_bytes) {
  // Below this size, the socket is as quick.
  constexpr std::size_t kMinShm = 64 << 10;
  // The loader must get its chance to refuse a batch that would exhaust the memory.
  constexpr std::size_t kMaxShm = 512 << 20;
  if (sample_bytes > 0) sample_bytes_ = sample_bytes;
  const std::size_t size = sample_bytes_ * static_cast<std::size_t>(count);
  if (size < kMinShm || size > kMaxShm || in_use_.contains(id)) return std::nullopt;
  std::shared_ptr<protocol::SharedMemory> memory;
  {
    const std::scoped_lock lock(free_->mutex);
    auto& free_list = free_->blocks;
    std::erase_if(free_list, [&](const auto& spare) { return spare->bytes().size() < size; });
    if (!free_list.empty()) {
      memory = std::move(free_list.back());
      free_list.pop_back();
    }
  }
  if (!memory) memory = protocol::SharedMemory::create(size);
  if (!memory) return std::nullopt;
  return (in_use_[id] = memory)->handle();
}

protocol::Reply ShmPool::decode(const std::vector<protocol::Frame>& frames) {
  protocol::Frame pixels;
  if (auto shm = in_use_.extract(protocol::id_of(frames.at(0).bytes))) {
    const auto give_back = [free_list = free_, memory = shm.mapped(),
                            forks = fork_count()](void* /*unused*/) {
      if (fork_count() != forks) return;
      const std::scoped_lock lock(free_list->mutex);
      free_list->blocks.push_back(memory);
    };
    pixels = {.bytes = shm.mapped()->bytes(), .owner = std::shared_ptr<void>(nullptr, give_back)};
  }
  protocol::Reply reply = protocol::decode_reply(frames, pixels);
  if (const auto* batch = std::get_if<batch::Batch>(&reply.body))
    sample_bytes_ = image_bytes_per_sample(*batch);
  return reply;
}

}  // namespace tarmill::client
