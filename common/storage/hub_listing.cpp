#include "common/storage/hub_listing.h"

#include <exception>
#include <mutex>
#include <set>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/storage/hub_call.h"
#include "common/storage/hub_name.h"
#include "common/storage/retry.h"

namespace tarmill::storage {
namespace {

// The target of `<URL>; rel="next"` in a `Link` header; empty if there is none.
std::string next_link(std::string_view header) {
  for (const std::string_view link : split(header, "<")) {
    const std::size_t end = link.find('>');
    if (end != std::string_view::npos &&
        replaced(link.substr(end), "\"", "").find("rel=next") != std::string::npos) {
      return std::string(link.substr(0, end));
    }
  }
  return "";
}

// Adds the files of one page to `listing`, and returns the URL of the next page, if any.
std::string read_listing_page(const HttpRequest& request, bool is_first, HubListing& listing) {
  constexpr std::size_t kMaxPageBytes = 16 << 20;
  const auto call = call_hub(request, {});
  if (is_first && call->header("X-Error-Code") == "EntryNotFound") return "";
  require_hub_success(*call, request.name);
  Bytes body(kMaxPageBytes);
  try {
    const Json page = Json::parse(text_of(call->fill(body, {})));
    for (const Json& entry : page.get_ref<const Json::array_t&>()) {
      if (entry.at("type") != "file") continue;
      const std::string path = entry.at("path");
      const bool is_small = entry.value("lfs", Json()).is_null();
      listing[path.substr(path.rfind('/') + 1)] = {
          .size = entry.at("size"),
          .git_id = entry.at("oid"),
          .lfs_id = is_small ? "" : entry.at("lfs").at("oid")};
    }
  } catch (const Json::exception&) {
    throw DataError("{}: the answer is no listing. Check HF_ENDPOINT.", request.name);
  }
  return next_link(call->header("Link").value_or(""));
}

HubListing fetch_listing(HttpRequest request, const StorageOptions& options) {
  constexpr std::size_t kMaxPages = 10'000;
  HubListing listing;
  for (std::set<std::string> seen; !request.url.empty();) {
    if (!seen.insert(request.url).second || seen.size() > kMaxPages)
      throw DataError("{}: its listing does not end. Check HF_ENDPOINT.", request.name);
    request.url = with_retries(options.for_first_contact(), {}, [&] {
      return read_listing_page(request, seen.size() == 1, listing);
    });
  }
  return listing;
}

}  // namespace

std::shared_ptr<const HubListing> hub_listing(const std::string& folder,
                                              const StorageOptions& options) {
  constexpr double kListingLifeSeconds = 300;
  constexpr double kFailureLifeSeconds = 1;
  struct Kept {
    std::shared_ptr<const HubListing> listing;
    std::exception_ptr failure;  // Kept briefly, or each waiting thread would fail in its turn.
    Stopwatch age;
  };
  static std::mutex mutex;
  static std::map<std::string, Kept> kept_by_url;

  const std::string url = hub_endpoint() + HubName::parse(folder).tree_target();
  const std::scoped_lock lock(mutex);
  std::erase_if(kept_by_url, [](const auto& entry) {
    const Kept& kept = entry.second;
    return kept.age.seconds() > (kept.failure ? kFailureLifeSeconds : kListingLifeSeconds);
  });
  const auto [entry, is_new] = kept_by_url.try_emplace(url);
  Kept& kept = entry->second;
  if (is_new) {
    try {
      kept.listing = std::make_shared<const HubListing>(fetch_listing(
          {.url = url, .name = folder, .timeout_seconds = options.timeout_seconds}, options));
    } catch (...) {
      kept.failure = std::current_exception();
    }
    kept.age.restart();
  }
  if (kept.failure) std::rethrow_exception(kept.failure);
  return kept.listing;
}

}  // namespace tarmill::storage
