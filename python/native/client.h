#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/batch/batch_source.h"
#include "loader/outputs/output.h"
#include "python/native/own_loader.h"

namespace tarmill::python {

struct ClientConfig {
  shards::Split split = shards::Split::train;
  std::map<std::string, std::string> recipe;  // YAML, by dotted key.
  std::vector<std::string> loaders;           // If there is none, the client starts its own.
  std::optional<Path> keys;
  Path programs;  // The folder that holds `tarmill-loader`.
  int threads = 1;
  std::string memory;
  bool padding = true;  // If false, a bad training sample gives way to another.
};

/// A batch, and where the batches that will probably follow it are.
struct Request {
  std::string job;
  std::int64_t first = 0;
  int count = 0;
  std::int64_t stride = 0;
  std::int64_t end = 0;  // No batch reaches this position, and one that would is cut short.

  bool operator==(const Request&) const = default;
};

/// One split of a dataset, for a Python script. The caller keeps track of the position; the client
/// only prefetches, on the guess that the next call will be one stride further. Any thread may
/// call the client.
class Client {
 public:
  Client(ClientConfig config, const std::stop_token& stop);

  [[nodiscard]] const shards::DatasetInfo& dataset() const { return dataset_; }
  [[nodiscard]] const auto& outputs() const { return outputs_; }

  /// The encoded job, with each `auto` resolved for that many ranks.
  [[nodiscard]] std::string job(int ranks) const;

  /// Names each of the first 10,000 bad samples once, on standard error.
  [[nodiscard]] batch::Batch fetch(Request request, const std::stop_token& stop);

 private:
  [[nodiscard]] std::string start_own_loader(const std::stop_token& stop);
  /// Calls `wait` with a token that is also stopped if our own loader is lost.
  auto unless_lost(const std::stop_token& stop, const auto& wait) const;

  const ClientConfig config_;
  recipe::Value recipe_;
  std::vector<loader::outputs::Output::Description> outputs_;
  shards::DatasetInfo dataset_;
  std::unique_ptr<OwnLoader> own_loader_;

  std::mutex mutex_;
  std::unique_ptr<batch::BatchSource> source_;
  Request expected_;  // The request that is being prefetched.
  std::set<std::int64_t> reported_bad_;
};

}  // namespace tarmill::python
