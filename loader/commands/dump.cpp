#include "loader/commands/dump.h"

#include <fcntl.h>

#include <deque>
#include <future>
#include <set>

#include "common/base/atomic_file.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/parallel.h"
#include "common/base/progress_bar.h"
#include "common/image/png.h"
#include "common/recipe/recipe.h"
#include "common/stream/stream_settings.h"
#include "loader/catalog.h"

namespace tarmill {
namespace {

std::string picture_name(std::int64_t position) { return fmt::format("{:012}.png", position); }

std::string line_for(const Feed& feed, std::int64_t position, float weight, const Json& file) {
  const SampleRef sample = feed.dataset()[feed.sample_at(position)];
  return to_text({{"position", position},
                  {"key", sample.key()},
                  {"label", sample.record().label},
                  {"weight", weight},
                  {"file", file}}) +
         "\n";
}

void dump_keys(const Feed& feed, const Plan& plan, const AtomicFile& list) {
  std::string lines;
  for (std::int64_t position = plan.first; position < plan.end; ++position) {
    lines += line_for(feed, position, 1, nullptr);
    if (lines.size() > 1'000'000) list.write(bytes_of(std::exchange(lines, {})));
  }
  list.write(bytes_of(lines));
}

void write_pictures(const Batch& batch, const DumpOptions& options) {
  const Array& images = batch[Batch::kImages];
  const Size size{.height = static_cast<int>(images.shape[1]),
                  .width = static_cast<int>(images.shape[2])};
  const auto count = static_cast<std::size_t>(batch.count());
  for_each_in_parallel(count, options.pipeline.threads, [&](std::size_t i) {
    const auto picture = ConstView::dense(&images.bytes[i * size.bytes()], Box::whole(size));
    const Path path = options.output / picture_name(batch.first + static_cast<std::int64_t>(i));
    File(path, O_WRONLY | O_CREAT | O_TRUNC).write(encode_png(picture));
  });
}

void dump_pictures(const std::shared_ptr<const Feed>& feed, const Plan& plan,
                   const DumpOptions& options, const AtomicFile& list) {
  constexpr std::size_t kAhead = 3;
  Pipeline pipeline(options.pipeline);
  ProgressBar bar("dumping", static_cast<std::uint64_t>(plan.end - plan.first));
  std::deque<std::future<Pipeline::Result>> coming;
  std::set<std::int64_t> named;
  for (std::int64_t asked = 0; plan.at(asked).count > 0 || !coming.empty(); coming.pop_front()) {
    for (; coming.size() < kAhead && plan.at(asked).count > 0; ++asked) {
      const auto promise = std::make_shared<std::promise<Pipeline::Result>>();
      coming.push_back(promise->get_future());
      pipeline.submit(feed, plan.at(asked), [promise](Pipeline::Result result) {
        promise->set_value(std::move(result));
      });
    }
    const Pipeline::Result result = coming.front().get();
    if (const auto* failure = std::get_if<std::exception_ptr>(&result))
      std::rethrow_exception(*failure);
    const auto& batch = std::get<Batch>(result);

    write_pictures(batch, options);
    std::int64_t position = batch.first;
    for (const float weight : batch[Batch::kWeights].values<float>()) {
      list.write(bytes_of(line_for(*feed, position, weight, picture_name(position))));
      ++position;
    }
    for (const BadSample& bad : batch.bad) {
      if (named.insert(bad.sample).second) log::warning("{}", bad.description());
    }
    bar.advance(static_cast<std::uint64_t>(batch.count()));
  }
}

}  // namespace

void dump(Value recipe, const DumpOptions& options) {
  const Setting root = open_recipe(recipe);
  StreamSettings stream = read_stream(root);
  DataSettings data = read_data(root, options.split);
  data.shards[options.split == Split::train ? Split::val : Split::train].clear();
  const auto dataset = Catalog(data).dataset(options.split);
  stream = resolve_stream(root, dataset->info(), 1);
  const auto feed =
      std::make_shared<const Feed>(dataset, stream.job(options.split, dataset->info()));
  if (options.from >= feed->end()) {
    throw UsageError("--from {}: the last position is {}.", options.from, feed->end() - 1);
  }

  // Pictures of different sizes cannot share a batch.
  const int micro = feed->chain().fixed_size(options.from) ? stream.micro : 1;
  const Plan plan{
      .first = options.from,
      .micro = micro,
      .stride = micro,
      .end = std::min(options.from + options.count.value_or(dataset->size()), feed->end())};
  make_folders(options.output);
  AtomicFile list(options.output / "samples.jsonl");
  if (options.keys_only) {
    dump_keys(*feed, plan, list);
  } else {
    dump_pictures(feed, plan, options, list);
  }
  list.publish();
}

}  // namespace tarmill
