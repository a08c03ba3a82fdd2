#include "loader/commands/dump.h"

#include <fcntl.h>

#include "common/base/atomic_file.h"
#include "common/base/json.h"
#include "common/base/parallel.h"
#include "common/base/text.h"
#include "common/image/png.h"
#include "loader/commands/output_values.h"
#include "loader/commands/stream_slice.h"

namespace tarmill::loader::commands {
namespace {

Json row_for(const read::SampleStream& stream, std::int64_t position, float weight) {
  const shards::SampleRef sample = stream.dataset()[stream.sample_at(position)];
  return {{"position", position},
          {"key", sample.key()},
          {"label", sample.label() < 0 ? Json() : Json(sample.label())},
          {"weight", weight},
          {"file", nullptr}};
}

// A sample's target, as pairs of a class and its probability.
Json target_of(const batch::Batch& batch, std::size_t index) {
  const auto top = static_cast<std::size_t>(batch[batch::Batch::kTargetShares].shape.at(1));
  const auto classes = batch[batch::Batch::kTargetClasses].values<std::int64_t>();
  const auto shares = batch[batch::Batch::kTargetShares].values<float>();
  Json target = Json::array();
  for (std::size_t k = index * top; k < (index + 1) * top && shares[k] > 0; ++k) {
    target.push_back({classes[k], shares[k]});
  }
  return target;
}

void dump_keys(const read::SampleStream& stream, const batch::BatchPlan& plan,
               const AtomicFile& jsonl) {
  std::string lines;
  for (std::int64_t position = plan.first; position < plan.end; ++position) {
    lines += to_text(row_for(stream, position, 1)) + "\n";
    if (lines.size() > 1'000'000) jsonl.write(bytes_of(std::exchange(lines, {})));
  }
  jsonl.write(bytes_of(lines));
}

/// Writes the files of one batch's samples, and makes their rows. Any thread may use it.
class BatchDump {
 public:
  BatchDump(const StreamSlice& slice, const batch::Batch& batch, Path folder)
      : slice_(slice), batch_(batch), folder_(std::move(folder)) {
    for (const auto& output : slice.bound_job().outputs())
      outputs_.emplace_back(batch, output->description());
  }

  [[nodiscard]] Json write_sample(std::size_t index) const {
    const std::int64_t position = batch_.first + static_cast<std::int64_t>(index);
    Json row = row_for(slice_.bound_job().stream(), position,
                       batch_[batch::Batch::kWeights].values<float>()[index]);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const outputs::Output::Description& output = outputs_[i].output();
      const Json value =
          write_value(outputs_[i], index, fmt::format("{:012}{}", position, suffix(i)));
      if (output.form == batch::Form::images && row["file"].is_null())
        row["file"] = output.has_views ? value.front() : value;
      const bool is_taken =
          output.name == "position" || output.name == "weight" || output.name == "file";
      if (slice_.has_named_outputs()) row[is_taken ? output.field : output.name] = value;
    }
    if (batch_.fields.contains(batch::Batch::kTargetShares))
      row["target"] = target_of(batch_, index);
    return row;
  }

 private:
  // An output's name is part of its files' names only if it is a plain word.
  [[nodiscard]] std::string suffix(std::size_t output) const {
    constexpr std::size_t kLongestName = 64;
    if (!slice_.has_named_outputs()) return "";
    const std::string& name = outputs_[output].output().name;
    const bool is_plain = name.size() <= kLongestName && std::ranges::all_of(name, [](char c) {
                            return is_alphanumeric(c) || c == '_';
                          });
    return is_plain ? "-" + name : fmt::format("--{}", output);
  }

  // Returns what the row says of a value, which for images and bytes is the names of their files.
  [[nodiscard]] Json write_value(const OutputValues& values, std::size_t index,
                                 const std::string& stem) const {
    if (const auto item = values.item(index); item && values.output().form == batch::Form::bytes)
      return write_file(stem + ".bin", *item);
    const auto images = values.images(index);
    if (images.empty()) return values.json(index);
    if (!values.output().has_views)
      return write_file(stem + ".png", image::encode_png(images.front()));
    Json files = Json::array();
    for (const image::ConstImageView& image : images) {
      files.push_back(
          write_file(fmt::format("{}-{}.png", stem, files.size()), image::encode_png(image)));
    }
    return files;
  }

  [[nodiscard]] std::string write_file(const std::string& name, ByteView bytes) const {
    File(folder_ / name, O_WRONLY | O_CREAT | O_TRUNC).write(bytes);
    return name;
  }

  const StreamSlice& slice_;
  const batch::Batch& batch_;
  const Path folder_;
  std::vector<OutputValues> outputs_;
};

void dump_samples(const StreamSlice& slice, const DumpOptions& options, const AtomicFile& jsonl) {
  slice.for_each_batch(options.pipeline, [&](const batch::Batch& batch) {
    const BatchDump batch_dump(slice, batch, options.output);
    std::vector<std::string> lines(static_cast<std::size_t>(batch.count()));
    for_each_in_parallel(lines.size(), options.pipeline.threads, [&](std::size_t i) {
      lines[i] = to_text(batch_dump.write_sample(i)) + "\n";
    });
    for (const std::string& line : lines) jsonl.write(bytes_of(line));
  });
}

}  // namespace

void dump(recipe::Value recipe, const DumpOptions& options) {
  const StreamSlice slice(std::move(recipe), options.split, options.from, options.count);
  make_folders(options.output);
  AtomicFile jsonl(options.output / "samples.jsonl");
  if (options.keys_only) {
    dump_keys(slice.bound_job().stream(), slice.plan(), jsonl);
  } else {
    dump_samples(slice, options, jsonl);
  }
  jsonl.publish();
  fmt::print("wrote {} to {}\n", count_of(slice.plan().end - slice.plan().first, "sample"),
             options.output.string());
}

}  // namespace tarmill::loader::commands
