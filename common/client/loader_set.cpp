#include "common/client/loader_set.h"

#include <thread>
#include <utility>

#include "common/protocol/sockets.h"

namespace tarmill::client {

LoaderSet::LoaderSet(const std::vector<std::string>& loaders, ClientOptions options)
    : options_(std::move(options)), context_(options_.connections()) {
  constexpr std::string_view kDns = "dns:";
  for (const std::string& loader : loaders) {
    if (loader.starts_with(kDns)) {
      dns_names_.push_back(HostPort::parse(loader.substr(kDns.size())));
    } else {
      add(*listed_.insert(protocol::endpoint_from(loader)).first);
    }
  }
}

std::vector<std::string> LoaderSet::refresh() {
  constexpr double kLookupSeconds = 2;
  if (!dns_names_.empty() && !lookup_.valid() &&
      (!since_lookup_ || since_lookup_->seconds() > kLookupSeconds)) {
    std::packaged_task<std::set<std::string>()> look_up([names = dns_names_] {
      std::set<std::string> found;
      for (const auto& [host, port] : names) {
        const auto addresses = SocketAddress::resolve(host, port);
        for (const SocketAddress& address : addresses) {
          // A machine with both kinds of address is one loader.
          if (address.family() != addresses.front().family()) continue;
          found.insert("tcp://" + HostPort{.host = address.host(), .port = port}.text());
        }
      }
      return found;
    });
    lookup_ = look_up.get_future();
    // The thread is detached, since a lookup may take long and cannot be cancelled.
    std::thread(std::move(look_up)).detach();
  }
  if (!lookup_.valid() || lookup_.wait_for(Seconds(0)) != std::future_status::ready) return {};

  const std::set<std::string> found = lookup_.get();
  since_lookup_.emplace();
  for (const std::string& endpoint : found) add(endpoint);
  // A loader that still answers is kept, so that a failing name server costs no loader.
  std::vector<std::string> closed;
  for (const auto& [endpoint, link] : links_) {
    if (!listed_.contains(endpoint) && !found.contains(endpoint) && !link.is_up())
      closed.push_back(endpoint);
  }
  for (const std::string& endpoint : closed) links_.erase(endpoint);
  return closed;
}

void LoaderSet::wait(int milliseconds) {
  std::vector<zmq::pollitem_t> items;
  for (auto& [endpoint, link] : links_) link.add_poll_items(items);
  protocol::poll(items, milliseconds);
}

void LoaderSet::add(const std::string& endpoint) {
  links_.try_emplace(endpoint, context_, endpoint, options_);
}

}  // namespace tarmill::client
