#include "common/storage/http_call.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <mutex>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/open_files.h"
#include "common/base/system.h"
#include "common/base/text.h"

namespace tarmill::storage {
namespace {

// Why a transfer failed, and the cure; empty if it did not.
std::string explain(CURLcode code, std::string_view cause, const std::string& name) {
  if (code == CURLE_OK) return "";
  if (code == CURLE_URL_MALFORMAT) {
    throw UsageError("{}: is not a valid URL. Check it, and write a / in a password as %2F.", name);
  }
  const bool distrusted =
      code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
  return fmt::format(
      "{}. {}", cause.empty() ? curl_easy_strerror(code) : cause,
      distrusted ? "To trust the server, name a file with its certificate in CURL_CA_BUNDLE."
                 : "Check the address and the server.");
}

constexpr int kRequestTimeout = 408;
constexpr int kTooManyRequests = 429;
constexpr int kServiceUnavailable = 503;

// `what` says what the server did.
Outage pause_outage(std::string_view what, double seconds) {
  return Outage(fmt::format("{}, and asks for a pause of {}. Wait for that long, or raise "
                            "data.patience.",
                            what, format_duration(std::ceil(seconds))),
                seconds);
}

}  // namespace

std::string origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (!parsed) throw std::bad_alloc();
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "";
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return lower_case(text == nullptr ? "" : text);
  };
  return fmt::format("{}://{}:{}", part(CURLUPART_SCHEME), part(CURLUPART_HOST),
                     part(CURLUPART_PORT));
}

/// A libcurl handle, and the connections that it keeps open between calls.
class HttpCall::Connection {
 public:
  explicit Connection(const std::string& name) {
    // libcurl gives no cause. Besides memory, a multi handle needs only descriptors.
    if (!easy || (!multi && errno == ENOMEM)) throw std::bad_alloc();
    if (!multi) throw_io_error(name, "connect", EMFILE);
    curl_multi_setopt(multi.get(), CURLMOPT_MAXCONNECTS, 2L);  // Each side of a redirect.
  }

  static std::unique_ptr<Connection> take(const std::string& name) {
    IdlePool& pool = idle();
    const std::scoped_lock lock(pool.mutex);
    if (pool.connections.empty()) return std::make_unique<Connection>(name);
    auto taken = std::move(pool.connections.back());
    pool.connections.pop_back();
    return taken;
  }

  static void give_back(std::unique_ptr<Connection> used) {
    curl_multi_remove_handle(used->multi.get(), used->easy.get());
    curl_easy_reset(used->easy.get());
    used->headers.reset();
    used->cause[0] = '\0';
    const std::scoped_lock lock(idle().mutex);
    idle().connections.push_back(std::move(used));
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    if (const CURLcode code = curl_easy_setopt(easy.get(), option, value); code != CURLE_OK) {
      throw UsageError("libcurl lacks the option {} ({}). Build against version 7.87 or later.",
                       static_cast<int>(option), curl_easy_strerror(code));
    }
  }

  template <class Value>
  [[nodiscard]] Value get(CURLINFO info) const {
    Value value{};
    curl_easy_getinfo(easy.get(), info, &value);
    return value;
  }

  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{curl_multi_init(),
                                                              curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(), curl_easy_cleanup};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> cause{};

 private:
  struct IdlePool {
    IdlePool() { curl_global_init(CURL_GLOBAL_DEFAULT); }
    std::mutex mutex;
    std::vector<std::unique_ptr<Connection>> connections;
  };

  static IdlePool& idle() {
    static IdlePool pool;
    return pool;
  }
};

HttpCall::HttpCall(HttpRequest request, const std::stop_token& stop)
    : request_(std::move(request)), host_(HostRecord::of(origin_of(request_.url))) {
  if (const double pause = host_.pause_left(); pause > 0)
    throw pause_outage(request_.name + ": the server limits the rate of requests", pause);
  connection_ = Connection::take(request_.name);
  try {
    set_options();
    curl_multi_add_handle(connection_->multi.get(), connection_->easy.get());
    await_bytes(stop);
    note_answer();
  } catch (...) {
    Connection::give_back(std::move(connection_));
    throw;
  }
}

HttpCall::~HttpCall() { Connection::give_back(std::move(connection_)); }

void HttpCall::set_options() {
  Connection& curl = *connection_;
  curl.set(CURLOPT_URL, request_.url.c_str());
  curl.set(CURLOPT_PROTOCOLS_STR, "http,https");
  curl.set(CURLOPT_USERAGENT, "tarmill/" TARMILL_VERSION);
  curl.set(CURLOPT_NOSIGNAL, 1L);
  curl.set(CURLOPT_NOBODY, request_.method == "HEAD" ? 1L : 0L);
  if (request_.method == "PUT" || request_.method == "POST") {
    curl.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    // Given a null pointer, libcurl would send the standard input.
    curl.set(CURLOPT_POSTFIELDS,
             request_.body.empty() ? static_cast<const void*>("") : request_.body.data());
  }
  curl.set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  curl.set(CURLOPT_FOLLOWLOCATION, request_.follows_redirects ? 1L : 0L);
  curl.set(CURLOPT_MAXREDIRS, 10L);
  curl.set(CURLOPT_FILETIME, 1L);
  curl.set(CURLOPT_BUFFERSIZE, 64L << 10U);
  curl.set(CURLOPT_ERRORBUFFER, curl.cause.data());
  if (!request_.range.empty()) curl.set(CURLOPT_RANGE, request_.range.c_str());

  const std::string certificates =
      request_.certificates.empty()
          ? environment("CURL_CA_BUNDLE").value_or(environment("SSL_CERT_FILE").value_or(""))
          : request_.certificates;
  if (!certificates.empty()) curl.set(CURLOPT_CAINFO, certificates.c_str());
  if (const auto& signer = request_.signer) {
    curl.set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", signer->region).c_str());
    curl.set(CURLOPT_USERNAME, signer->key.c_str());
    curl.set(CURLOPT_PASSWORD, signer->secret.c_str());
  } else {
    constexpr long kNetrcIfPresent = CURL_NETRC_OPTIONAL;
    curl.set(CURLOPT_NETRC, kNetrcIfPresent);
  }
  for (const std::string& header : request_.headers) {
    curl.headers.reset(curl_slist_append(curl.headers.release(), header.c_str()));
  }
  curl.set(CURLOPT_HTTPHEADER, curl.headers.get());

  const curl_write_callback write = [](char* bytes, std::size_t, std::size_t count,
                                       void* self) noexcept -> std::size_t {
    return static_cast<HttpCall*>(self)->receive(bytes_of({bytes, count})) ? count
                                                                           : CURL_WRITEFUNC_PAUSE;
  };
  curl.set(CURLOPT_WRITEFUNCTION, write);
  curl.set(CURLOPT_WRITEDATA, this);
}

void HttpCall::note_answer() const {
  const bool is_busy = status() == kTooManyRequests || status() == kServiceUnavailable;
  // libcurl reads both forms of Retry-After, the seconds and the date.
  const curl_off_t retry_after = is_busy ? connection_->get<curl_off_t>(CURLINFO_RETRY_AFTER) : 0;
  const bool needs_a_pause = status() == kTooManyRequests && retry_after <= 0;
  host_.note_answer(std::max(static_cast<double>(retry_after),
                             rate_limit_pause(header("RateLimit").value_or(""), needs_a_pause)));
}

bool HttpCall::receive(ByteView bytes) {
  // Bytes that no read is waiting for are best left with the kernel, which saves a copy.
  is_paused_ = unfilled_.empty() && !buffered_.empty();
  if (is_paused_) return false;
  const std::size_t direct = std::min(bytes.size(), unfilled_.size());
  std::ranges::copy(bytes.first(direct), unfilled_.begin());
  unfilled_ = unfilled_.subspan(direct);
  buffered_.insert(buffered_.end(), bytes.subspan(direct).begin(), bytes.end());
  received_ += bytes.size();
  return true;
}

// Returns once more of the body has come, or all of it.
void HttpCall::await_bytes(const std::stop_token& stop) {
  CURLM* const multi = connection_->multi.get();
  const std::stop_callback wake(stop, [&] { curl_multi_wakeup(multi); });
  const std::uint64_t before = received_;
  if (std::exchange(is_paused_, false)) curl_easy_pause(connection_->easy.get(), CURLPAUSE_CONT);
  curl_off_t sent = 0;
  for (Stopwatch silence; !ended_; curl_multi_poll(multi, nullptr, 0, 100, nullptr)) {
    if (stop.stop_requested()) throw Cancelled();
    int count = 0;
    curl_multi_perform(multi, &count);
    if (const auto now_sent = connection_->get<curl_off_t>(CURLINFO_SIZE_UPLOAD_T);
        now_sent != std::exchange(sent, now_sent))
      silence.restart();
    if (const CURLMsg* const done = curl_multi_info_read(multi, &count)) {
      ended_ = true;
      failure_ = explain(done->data.result, connection_->cause.data(), request_.name);
    } else if (received_ == before && silence.seconds() > request_.timeout_seconds) {
      ended_ = true;
      failure_ = fmt::format("nothing came for {:g} s. Check the server, or raise data.timeout.",
                             request_.timeout_seconds);
    }
    if (ended_ || received_ > before) break;
  }
  // What came before a failure is delivered first.
  if (received_ > before || failure_.empty()) return;
  // libcurl reports a lack of descriptors as a failure to resolve, to connect or to allocate.
  if (status() == 0 && is_short_of_descriptors()) throw_io_error(request_.name, "connect", EMFILE);
  const std::string message = fmt::format("{}: cannot {}: {}", request_.name,
                                          request_.is_read() ? "read" : "write", failure_);
  if (host_.has_answered()) throw Outage(message);
  throw IoError("{}", message);
}

std::size_t HttpCall::read(std::span<std::uint8_t> into, const std::stop_token& stop) {
  if (buffered_start_ < buffered_.size()) {
    const std::size_t count = std::min(into.size(), buffered_.size() - buffered_start_);
    std::copy_n(&buffered_[std::exchange(buffered_start_, buffered_start_ + count)], count,
                into.begin());
    return count;
  }
  buffered_.clear();
  buffered_start_ = 0;
  unfilled_ = into;
  await_bytes(stop);
  return into.size() - std::exchange(unfilled_, {}).size();
}

int HttpCall::status() const {
  return static_cast<int>(connection_->get<long>(CURLINFO_RESPONSE_CODE));
}

std::int64_t HttpCall::modified() const {
  return std::max<std::int64_t>(connection_->get<curl_off_t>(CURLINFO_FILETIME_T), 0);
}

std::optional<std::string> HttpCall::redirect() const {
  const char* const url = connection_->get<const char*>(CURLINFO_REDIRECT_URL);
  return url != nullptr ? std::optional<std::string>(url) : std::nullopt;
}

bool HttpCall::is_refused() const {
  return std::ranges::count(std::array{400, 401, 403, 404, 410}, status()) > 0;
}

std::optional<std::string> HttpCall::header(const char* name) const {
  constexpr int kLastRequest = -1;
  curl_header* found = nullptr;
  const CURLHcode code =
      curl_easy_header(connection_->easy.get(), name, 0, CURLH_HEADER, kLastRequest, &found);
  return code == CURLHE_OK ? std::optional<std::string>(found->value) : std::nullopt;
}

void HttpCall::require_success(std::string_view cure_for_denial, std::string_view detail) const {
  const int code = status();
  if (code >= 200 && code < 300) return;
  const std::string answer = fmt::format("{}: the server answers {}{}{}", request_.name, code,
                                         detail.empty() ? "" : " ", detail);
  if (code == 404 || code == 410) throw NotFound("{}: it is not there. Check the name.", answer);
  if (is_refused()) throw NotFound("{}: access is denied. {}", answer, cure_for_denial);
  if (const double pause = host_.pause_left(); pause > 0) throw pause_outage(answer, pause);
  const std::string message = answer + ". Check the server, then run the same command again.";
  if (code >= 500 || code == kTooManyRequests || code == kRequestTimeout) throw Outage(message);
  throw IoError("{}", message);
}

}  // namespace tarmill::storage
