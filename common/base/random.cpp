#include "common/base/random.h"

#include <cmath>
#include <numbers>
#include <random>

namespace tarmill {
namespace {

// The last bit of the C library's exp and log depends on its version and on the processor. These
// use only operations that IEEE 754 defines exactly.

double portable_log(double x) {
  int exponent = 0;
  const double fraction = std::frexp(x, &exponent);
  const double z = (fraction - 1) / (fraction + 1);
  double atanh_over_z = 0;
  for (int k = 35; k >= 1; k -= 2) atanh_over_z = atanh_over_z * z * z + 1.0 / k;
  return 2 * z * atanh_over_z + exponent * std::numbers::ln2;
}

double portable_exp(double x) {
  const double doublings = std::round(x / std::numbers::ln2);
  const double rest = x - doublings * std::numbers::ln2;
  double series = 1;
  for (int k = 14; k >= 1; --k) series = 1 + series * rest / k;
  return std::ldexp(series, static_cast<int>(doublings));
}

}  // namespace

double Random::log_uniform(double low, double high) {
  return low * portable_exp(uniform() * portable_log(high / low));
}

std::uint64_t unique_number() {
  std::random_device device;
  return std::uint64_t{device()} << 32U | device();
}

}  // namespace tarmill
