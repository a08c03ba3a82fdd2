#include "common/storage/hub.h"

#include <map>
#include <mutex>

#include "common/storage/http_object.h"
#include "common/storage/hub_call.h"
#include "common/storage/hub_listing.h"
#include "common/storage/hub_name.h"
#include "common/storage/location.h"

namespace tarmill::storage {
namespace {

/// Sends one file's requests to wherever the Hub last redirected them. Any thread may call.
class HubResolver {
 public:
  HubResolver(std::string resolve_url, HubFile file)
      : resolve_url_(std::move(resolve_url)), file_(std::move(file)), address_(resolve_url_) {}

  std::unique_ptr<HttpCall> call(HttpRequest request, const std::stop_token& stop) {
    constexpr int kMaxRedirects = 10;
    request.follows_redirects = false;
    bool is_fresh = false;  // Whether this very call was redirected.
    for (int hop = 0; hop <= kMaxRedirects; ++hop) {
      // One thread resolves, and the others wait for the address that it gets.
      std::unique_lock lock(mutex_);
      request.url = address_;
      const bool on_hub = is_on_hub(address_);
      if (!on_hub || has_served_) lock.unlock();
      auto call = call_hub(request, stop);
      if (on_hub) require_listed_version(*call, request.name);

      if (!lock.owns_lock()) lock.lock();
      if (const auto target = call->redirect()) {
        replace_address(request.url, *target);
        is_fresh = true;
        continue;
      }
      // Each store has its own way to write the expiry, and clocks differ, so a refusal is the
      // sign.
      if (call->is_refused() && request.url != resolve_url_) {
        replace_address(request.url, resolve_url_);
        if (!is_fresh) continue;
      }
      if (on_hub) {
        require_hub_success(*call, request.name);
      } else {
        call->require_success("The Hub's signed address does not work. Check any proxy.");
      }
      if (address_ == request.url) has_served_ = true;
      return call;
    }
    throw IoError("{}: is redirected without end. Check HF_ENDPOINT.", request.name);
  }

 private:
  // Requires the lock. Another thread may have found a newer address already.
  void replace_address(const std::string& tried, const std::string& next) {
    if (address_ != tried) return;
    address_ = next;
    has_served_ = false;
  }

  // A branch may have moved since it was listed.
  void require_listed_version(const HttpCall& call, const std::string& name) const {
    const auto id = call.header("X-Linked-ETag");
    const auto is = [&](const std::string& listed) {
      return !listed.empty() && id->find(listed) != std::string::npos;
    };
    if (!id || is(file_.lfs_id) || is(file_.git_id)) return;
    throw DataError(
        "{}: changed while it was in use. Run the same command again, or name a commit after an @.",
        name);
  }

  const std::string resolve_url_;
  const HubFile file_;

  std::mutex mutex_;
  std::string address_;      // A secret while it is signed.
  bool has_served_ = false;  // Whether `address_` has answered with bytes.
};

// A lazy dataset opens a shard again in each epoch, and its signed address may still be good.
std::shared_ptr<HubResolver> resolver_for(const std::string& resolve_url, const HubFile& file) {
  constexpr std::size_t kMaxKept = 10'000;
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<HubResolver>> kept;
  const std::scoped_lock lock(mutex);
  if (kept.size() == kMaxKept) kept.clear();
  auto& resolver = kept[resolve_url + " " + file.git_id];
  if (!resolver) resolver = std::make_shared<HubResolver>(resolve_url, file);
  return resolver;
}

}  // namespace

std::unique_ptr<Object> open_hub(const std::string& name, const StorageOptions& options) {
  const HubName parts = HubName::parse(name);
  const auto listing = hub_listing(parts.path.empty() ? name : folder_of(name), options);
  const auto found = listing->find(parts.path.substr(parts.path.rfind('/') + 1));
  if (found == listing->end()) {
    throw NotFound("{}: is neither a file nor a folder of shards on the Hub. Check the name.",
                   name);
  }
  const HubFile& file = found->second;
  const auto resolver = resolver_for(hub_endpoint() + parts.resolve_target(), file);
  const auto caller = [resolver](HttpRequest request, const std::stop_token& stop) {
    return resolver->call(std::move(request), stop);
  };
  // The identity leaves out the revision, so that a commit to other files keeps the cache.
  const std::string identity =
      fmt::format("{} {}/{} {}", hub_endpoint(), parts.repository, parts.path, file.git_id);
  // Each range of a small file would be a request to the Hub, so it is read whole.
  return open_url(identity, name, caller, options,
                  ListedObject{.size = file.size, .has_ranges = !file.lfs_id.empty()});
}

std::vector<std::string> list_hub(const std::string& folder, const std::string& prefix,
                                  const StorageOptions& options) {
  const auto listing = hub_listing(folder, options);
  std::vector<std::string> names;
  for (const auto& [name, file] : *listing) {
    if (name.starts_with(prefix)) names.push_back(name);
  }
  return names;
}

}  // namespace tarmill::storage
