#include <deque>
#include <mutex>

#include "common/shards/origins_file.h"
#include "loader/outputs/list_output.h"

namespace tarmill::loader::outputs {
namespace {

/// The file from which `shardtool pack` made a sample; empty if that is not known.
class PathOutput final : public Output {
 public:
  using Output::Output;

  [[nodiscard]] std::unique_ptr<Column> start(const BatchContext& context) const override {
    if (context.stream.job().split == shards::Split::train) {
      throw UsageError(
          "outputs.{}: paths are read a shard at a time, and so only for validation, which is in "
          "stored order. Take the key, and look it up in shardtool ls --paths.",
          description().name);
    }
    return std::make_unique<ListColumn>(description(), context, [this](const Row& row, Workspace&) {
      const auto origins = origins_of(*row.sample().shard);
      const auto found = origins->find(row.sample().key());
      return found == origins->end() ? Bytes() : copy_of(bytes_of(found->second.path));
    });
  }

 private:
  using Origins = std::shared_ptr<const shards::OriginsByKey>;

  // Each rank is in one shard at a time, or between two.
  static constexpr std::size_t kShardsKept = 64;

  [[nodiscard]] Origins origins_of(const shards::Shard& shard) const {
    const std::string& name = shard.object->name();
    std::unique_lock lock(mutex_);
    for (const auto& [kept_name, origins] : latest_) {
      if (kept_name == name) return origins;
    }
    lock.unlock();
    auto origins = std::make_shared<const shards::OriginsByKey>(
        shards::find_origins(name, shard.index.signature));
    lock.lock();
    latest_.emplace_front(name, origins);
    if (latest_.size() > kShardsKept) latest_.pop_back();
    return origins;
  }

  mutable std::mutex mutex_;
  mutable std::deque<std::pair<std::string, Origins>> latest_;
};

}  // namespace

std::unique_ptr<Output> make_path_output(const OutputSpec& spec) {
  return std::make_unique<PathOutput>(spec.description(batch::Form::text));
}

}  // namespace tarmill::loader::outputs
