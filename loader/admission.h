#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace tarmill {

/// Shares memory between clients. A request waits while its own client has used up its share, and
/// never for another client: one that stops reading its replies holds up only itself.
template <class Request>
class Admission {
 public:
  static constexpr std::size_t kMostWaiting = 256;  // For each client.

  struct Admitted {
    std::string client;
    std::size_t bytes = 0;
    Request request;
  };

  explicit Admission(std::size_t budget) : budget_(budget) {}

  /// Returns false, and drops the request, if too many of the client's are waiting.
  [[nodiscard]] bool offer(const std::string& client, std::size_t bytes, Request request) {
    auto& waiting = clients_[client].waiting;
    if (waiting.size() >= kMostWaiting) return false;
    waiting.push_back({.client = client, .bytes = bytes, .request = std::move(request)});
    return true;
  }

  /// The requests that may start now. Each holds its bytes until `release`.
  [[nodiscard]] std::vector<Admitted> admit() {
    std::vector<Admitted> admitted;
    for (auto& [name, client] : clients_) {
      const std::size_t share = budget_ / clients_.size();
      while (!client.waiting.empty() &&
             (client.held == 0 || client.held + client.waiting.front().bytes <= share)) {
        client.held += client.waiting.front().bytes;
        admitted.push_back(std::move(client.waiting.front()));
        client.waiting.pop_front();
      }
    }
    return admitted;
  }

  void release(const std::string& name, std::size_t bytes) {
    Client& client = clients_.at(name);
    client.held -= bytes;
    if (client.held == 0 && client.waiting.empty()) clients_.erase(name);
  }

 private:
  struct Client {
    std::size_t held = 0;
    std::deque<Admitted> waiting;
  };

  std::size_t budget_;
  std::map<std::string, Client> clients_;
};

}  // namespace tarmill
