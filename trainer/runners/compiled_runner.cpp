#include <ATen/Version.h>
#include <fcntl.h>
#include <torch/csrc/inductor/aoti_runner/model_container_runner.h>
#include <torch/version.h>

#include <map>

#include "common/base/file.h"
#include "common/base/text.h"
#include "trainer/runners/model_file.h"

namespace tarmill::trainer::runners {
namespace {

using Graph = torch::inductor::AOTIModelContainerRunner;

/// A temporary folder that the destructor removes.
class PrivateFolder {
 public:
  PrivateFolder() : path_(std::filesystem::temp_directory_path() / "tarmill-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw_io_error(path_, "create");
  }
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] Path path() const { return path_; }

 private:
  std::string path_;
};

// The graph is unpacked here because LibTorch's own loader keeps its unpacked copy until an orderly
// exit, which ranks never make.
std::unique_ptr<Graph> load_graph(const ModelFile& file, std::string_view name, at::Device device) {
  const PrivateFolder folder;
  Path library;
  for (const std::string& record : file.records()) {
    if (!record.starts_with(fmt::format("data/aotinductor/{}/", name))) continue;
    const Path unpacked = folder.path() / Path(record).filename();
    File(unpacked, O_WRONLY | O_CREAT).write(file.read(record));
    if (unpacked.extension() == ".so") library = unpacked;
  }
  try {
    return torch::inductor::getAOTIModelRunnerRegistry().at(device.is_cuda() ? "cuda" : "cpu")(
        library, 1, device.str(), folder.path(), /*run_single_threaded=*/true);
  } catch (const std::exception& error) {
    throw UsageError(
        "{}: cannot be loaded: {}. Make it again here, or set TMPDIR to a folder that "
        "allows programs.",
        file.path(), split(error.what(), "\n").front());
  }
}

std::string size_text(std::int64_t height, std::int64_t width) {
  return fmt::format("{}x{}", height, width);
}

std::string size_text(const Json& size) { return size_text(size.at(0), size.at(1)); }

void require_machine(const ModelFile& file, const tensor::DeviceContext& context) {
  const Json& description = file.description();
  file.require("PyTorch", description.at("torch"),
               fmt::format("{}.{}", TORCH_VERSION_MAJOR, TORCH_VERSION_MINOR), "");
  file.require("the device", description.at("device"), context.device().is_cuda() ? "cuda" : "cpu",
               "--device");
  // Code compiled for another processor could kill the rank with an illegal instruction.
  if (const std::string here = at::get_cpu_capability();
      context.device().is_cpu() && here != "AVX512") {
    file.require("a processor with", description.at("processor"), here, "");
  }
}

void require_training_options(const ModelFile& file, const tensor::DeviceContext& context,
                              const TrainingOptions& training) {
  const Json& description = file.description();
  file.require("the precision", description.at("precision"),
               std::string(name_of(context.precision())), "--precision");
  file.require("a batch.micro of", description.at("micro").dump(), std::to_string(training.micro),
               "--micro");
  for (const image::Size size : training.sizes.train) {
    file.require("training images of", size_text(description.at("size")),
                 size_text(size.height, size.width), "--size");
  }
  for (const image::Size size : training.sizes.val) {
    file.require("validation images of", size_text(description.at("eval_size")),
                 size_text(size.height, size.width), "--eval-size");
  }
}

// A multi-tensor copy makes a launch for each tensor, unless all have one type.
void copy_all(at::TensorList destinations, at::TensorList sources) {
  std::map<at::ScalarType, std::pair<std::vector<at::Tensor>, std::vector<at::Tensor>>> by_type;
  for (std::size_t i = 0; i < destinations.size(); ++i) {
    auto& [to, from] = by_type[destinations[i].scalar_type()];
    to.push_back(destinations[i]);
    from.push_back(sources[i]);
  }
  for (const auto& [type, lists] : by_type) at::_foreach_copy_(lists.first, lists.second);
}

/// Runs graphs that AOTInductor compiled for fixed shapes and strides. The runner owns the
/// parameters and buffers, and passes them in as inputs.
class CompiledRunner final : public ModelRunner {
 public:
  CompiledRunner(ModelFile file, const tensor::DeviceContext& context, bool trains)
      : file_(std::move(file)),
        step_(trains ? load_graph(file_, "step", context.device()) : nullptr),
        eval_(load_graph(file_, "eval", context.device())) {
    const Json& description = file_.description();
    head_ = description.at("head");
    for (const std::string name : description.at("parameters")) {
      parameters_.add(name, read_tensor(name, context.device()).requires_grad_());
    }
    for (const std::string name : description.at("buffers")) {
      buffers_.add(name, read_tensor(name, context.device()));
    }
  }

  Pass accumulate(const LossInputs& loss_inputs, const Loss& loss, double scale) override {
    const at::NoGradGuard no_grad;
    require_size(loss_inputs.images, "size", "--size");
    const std::vector<at::Tensor> outputs = run(
        *step_,
        {loss_inputs.images, loss.soft_targets(loss_inputs.targets), loss_inputs.weights * scale});
    const at::TensorList results = at::TensorList(outputs).slice(2);  // After loss and logits.
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      parameters_.tensors[i].mutable_grad() = results[i];
    }
    copy_all(buffers_.tensors, results.slice(parameters_.size()));
    return {.logits = outputs[1], .losses = loss.losses(outputs[1], loss_inputs.targets)};
  }

  at::Tensor logits(const at::Tensor& images) override {
    const at::NoGradGuard no_grad;
    require_size(images, "eval_size", "--eval-size");
    const std::int64_t micro = file_.description().at("micro");
    std::vector<at::Tensor> parts;
    for (const at::Tensor& part : images.split(micro)) {
      const at::Tensor padded =
          at::constant_pad_nd(part, {0, 0, 0, 0, 0, 0, 0, micro - part.size(0)});
      parts.push_back(run(*eval_, {padded}).at(0).narrow(0, 0, part.size(0)));
    }
    return at::cat(parts);
  }

 private:
  [[nodiscard]] at::Tensor read_tensor(const std::string& name, at::Device device) const {
    const Json& layout = file_.description().at("tensors").at(name);
    const auto shape = layout.at("shape").get<std::vector<std::int64_t>>();
    const at::ScalarType type = layout.at("integer") ? at::kLong : at::kFloat;
    const at::Tensor tensor =
        at::empty_strided(shape, layout.at("strides").get<std::vector<std::int64_t>>(),
                          at::device(device).dtype(type));
    Bytes bytes = file_.read("extra/tensors/" + name);
    if (bytes.size() != tensor.nbytes()) {
      throw UsageError("{}: {} is damaged. Make the file again.", file_.path(), name);
    }
    return tensor.copy_(at::from_blob(bytes.data(), shape, type));
  }

  // The graphs check nothing, and would read past a smaller image.
  void require_size(const at::Tensor& images, const char* field, std::string_view flag) const {
    file_.require("images of", size_text(file_.description().at(field)),
                  size_text(images.size(2), images.size(3)), flag);
  }

  [[nodiscard]] std::vector<at::Tensor> run(Graph& graph, std::vector<at::Tensor> batch) const {
    batch.front() = batch.front().contiguous(at::MemoryFormat::ChannelsLast);
    std::vector<at::Tensor> inputs = tensors().tensors;
    inputs.insert(inputs.end(), batch.begin(), batch.end());
    return graph.boxed_run(std::move(inputs));
  }

  ModelFile file_;
  std::unique_ptr<Graph> step_;
  std::unique_ptr<Graph> eval_;
};

}  // namespace

std::unique_ptr<ModelRunner> open_compiled(ModelFile file, const tensor::DeviceContext& context,
                                           const TrainingOptions* training) {
  require_machine(file, context);
  if (training != nullptr) require_training_options(file, context, *training);
  return std::make_unique<CompiledRunner>(std::move(file), context, training != nullptr);
}

}  // namespace tarmill::trainer::runners
