#pragma once

#include <thread>

#include "loader/server/server.h"

namespace tarmill::loader::server {

inline constexpr const char* kAnyPort = "tcp://127.0.0.1:*";

/// A `Server` that runs on a thread of its own until it is destroyed.
class RunningServer {
 public:
  RunningServer(const std::string& endpoint, ServedDatasets served,
                const pipeline::PipelineOptions& options = {},
                const std::optional<protocol::ServerKeys>& keys = {})
      : server_(endpoint, std::move(served), options, keys),
        endpoint_(server_.endpoint()),
        thread_([this](const std::stop_token& stop) { server_.run(stop); }) {}

  RunningServer(const std::string& endpoint, const std::string& shard,
                const pipeline::PipelineOptions& options = {},
                const std::optional<protocol::ServerKeys>& keys = {})
      : RunningServer(endpoint, ServedDatasets({.sources = {.train = {{.shards = {shard}}}}}),
                      options, keys) {}

  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

 private:
  Server server_;
  std::string endpoint_;
  std::jthread thread_;
};

}  // namespace tarmill::loader::server
