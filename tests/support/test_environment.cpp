// Linked into every test program and fuzzer, so that it also holds for one that is run by hand.

#include <cstdlib>

namespace {

// No test may ask a cloud machine's metadata service for its credentials.
[[gnu::constructor]] void disable_instance_metadata() {
  setenv("AWS_EC2_METADATA_DISABLED", "true", 1);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace
