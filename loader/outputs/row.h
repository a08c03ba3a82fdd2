#pragma once

#include <exception>
#include <string>

#include "common/image/codec.h"
#include "loader/read/encoded_batch.h"

namespace tarmill::loader::outputs {

/// A member whose content is wrong. The message is the reason; the caller knows the sample.
class BadMember : public ErrorKind<ExitStatus::failed> {
  using ErrorKind::ErrorKind;
};

/// What has become of one sample.
struct Outcome {
  std::string why_bad;         // Empty unless the sample is bad.
  std::exception_ptr failure;  // Any other error, which fails the whole batch.

  [[nodiscard]] bool is_good() const { return why_bad.empty() && !failure; }

  /// Runs `work` if all is good so far, and records what it throws.
  template <class Work>
  void attempt(const Work& work) noexcept {
    if (!is_good()) return;
    try {
      try {
        work();
      } catch (const image::BadImage& bad) {
        why_bad = bad.what();
      } catch (const BadMember& bad) {
        why_bad = bad.what();
      }
    } catch (...) {
      failure = std::current_exception();
    }
  }
};

/// One sample of a batch that is being made.
struct Row {
  std::size_t index = 0;  // Its place in the batch.
  const read::EncodedSample* encoded = nullptr;
  Outcome outcome;

  [[nodiscard]] const shards::SampleRef& sample() const { return encoded->stored; }
};

}  // namespace tarmill::loader::outputs
