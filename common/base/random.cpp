#include "common/base/random.h"

#include <cmath>
#include <random>

#include "common/base/portable_math.h"

namespace tarmill {

double Random::log_uniform(double low, double high) {
  return low * portable_exp(uniform() * portable_log(high / low));
}

// Marsaglia's polar method.
double Random::normal() {
  for (;;) {
    const double x = uniform(-1, 1);
    const double y = uniform(-1, 1);
    const double square = x * x + y * y;
    if (square > 0 && square < 1) return x * std::sqrt(-2 * portable_log(square) / square);
  }
}

// Marsaglia and Tsang's method for shape + 1, times a power of a uniform value. That power
// underflows for small shapes, hence the logarithm.
double Random::log_of_gamma(double shape) {
  const auto log_of_uniform = [&] { return portable_log(1 - uniform()); };
  const double d = shape + 2.0 / 3;
  for (;;) {
    const double x = normal();
    const double root = 1 + x / std::sqrt(9 * d);
    if (root <= 0) continue;
    const double v = root * root * root;
    if (log_of_uniform() < x * x / 2 + d * (1 - v + portable_log(v))) {
      return portable_log(d * v) + log_of_uniform() / shape;
    }
  }
}

double Random::beta(double alpha) {
  const double own = log_of_gamma(alpha);
  return 1 / (1 + portable_exp(log_of_gamma(alpha) - own));
}

std::uint64_t unique_number() {
  std::random_device device;
  return std::uint64_t{device()} << 32U | device();
}

}  // namespace tarmill
