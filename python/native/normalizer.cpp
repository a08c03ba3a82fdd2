#include "python/native/normalizer.h"

#include <sys/mman.h>

#include <mutex>
#include <vector>

namespace tarmill {

namespace {

struct Unmap {
  std::size_t bytes = 0;

  void operator()(float* start) const { munmap(start, bytes); }
};

using Floats = std::unique_ptr<float, Unmap>;

// In huge pages where it can, which are quicker to fill.
Floats map_floats(std::size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  madvise(start, bytes, MADV_HUGEPAGE);
  return Floats(static_cast<float*>(start), {bytes});
}

}  // namespace

class Normalizer::Spares {
 public:
  Spares() { all_.reserve(kMost); }

  Floats take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(all_, [&](const Floats& spare) { return spare.get_deleter().bytes != bytes; });
    if (all_.empty()) return map_floats(bytes);
    Floats spare = std::move(all_.back());
    all_.pop_back();
    return spare;
  }

  void give_back(Floats floats) {
    const std::scoped_lock lock(mutex_);
    if (all_.size() < kMost) all_.push_back(std::move(floats));
  }

 private:
  // A loop holds one batch while the next is made. More come back only from a script that kept
  // them.
  static constexpr std::size_t kMost = 2;

  std::mutex mutex_;
  std::vector<Floats> all_;
};

Normalizer::Normalizer(const Levels& levels)
    : levels_(levels), spares_(std::make_shared<Spares>()) {}

Array Normalizer::operator()(const Array& images) const {
  const std::size_t size = images.bytes.size();
  const auto buffer = std::make_shared<Floats>(spares_->take(size * sizeof(float)));
  float* floats = buffer->get();
  const std::size_t each = size / static_cast<std::size_t>(images.shape.at(0));
  for (std::size_t first = 0; first < size; first += each) {
    write_planes(images.bytes.subspan(first, each), levels_, floats + first);
  }
  const auto give_back = [spares = spares_, buffer](void* /*unused*/) {
    spares->give_back(std::move(*buffer));
  };
  return {.dtype = DType::f32,
          .shape = {images.shape.at(0), 3, images.shape.at(1), images.shape.at(2)},
          .bytes = {reinterpret_cast<std::uint8_t*>(floats), size * sizeof(float)},
          .owner = std::shared_ptr<void>(nullptr, give_back)};
}

}  // namespace tarmill
