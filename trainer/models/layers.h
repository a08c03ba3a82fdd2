#pragma once

#include <torch/nn/init.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/conv.h>

#include <string>

namespace tarmill {

struct ConvShape {
  int inputs;
  int outputs;
  int kernel;
  int stride = 1;
};

/// A convolution with no bias and torchvision's initialisation, then batch norm. The two are
/// registered in `parent` under their own names, as torchvision has them.
class ConvNorm {
 public:
  ConvNorm(torch::nn::Module& parent, const std::string& conv_name, const std::string& norm_name,
           ConvShape shape)
      : conv_(parent.register_module(
            conv_name,
            torch::nn::Conv2d(torch::nn::Conv2dOptions(shape.inputs, shape.outputs, shape.kernel)
                                  .stride(shape.stride)
                                  .padding(shape.kernel / 2)
                                  .bias(false)))),
        norm_(parent.register_module(norm_name, torch::nn::BatchNorm2d(shape.outputs))) {
    torch::nn::init::kaiming_normal_(conv_->weight, 0, torch::kFanOut, torch::kReLU);
  }

  /// Named `conv<number>` and `bn<number>`.
  ConvNorm(torch::nn::Module& parent, std::size_t number, ConvShape shape)
      : ConvNorm(parent, "conv" + std::to_string(number), "bn" + std::to_string(number), shape) {}

  at::Tensor operator()(const at::Tensor& x) { return norm_(conv_(x)); }

 private:
  torch::nn::Conv2d conv_;
  torch::nn::BatchNorm2d norm_;
};

/// A level of parameter names with no computation of its own.
inline torch::nn::Module& add_scope(torch::nn::Module& parent, const std::string& name) {
  return *parent.register_module(name, std::make_shared<torch::nn::Module>());
}

}  // namespace tarmill
