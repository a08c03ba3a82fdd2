#include "common/storage/hub_call.h"

#include <algorithm>

#include "common/base/file.h"
#include "common/base/system.h"
#include "common/base/text.h"

namespace tarmill::storage {
namespace {

std::optional<Path> hub_token_file() {
  if (const auto file = environment("HF_TOKEN_PATH")) return expand_home(*file);
  if (const auto home = environment("HF_HOME")) return Path(expand_home(*home)) / "token";
  if (const auto root = environment("XDG_CACHE_HOME")) return Path(*root) / "huggingface/token";
  if (const auto home = environment("HOME")) return Path(*home) / ".cache/huggingface/token";
  return std::nullopt;
}

std::string cleaned_token(std::string_view token) {
  return replaced(replaced(trimmed(token), "\r", ""), "\n", "");
}

// Empty for none. The file is read each time, so that a new login is used.
std::string hub_token() {
  constexpr std::uint64_t kMaxTokenBytes = 64 << 10;
  const std::string off = lower_case(environment("HF_HUB_DISABLE_IMPLICIT_TOKEN").value_or(""));
  if (off == "1" || off == "on" || off == "yes" || off == "true") return "";
  std::string token = cleaned_token(
      environment("HF_TOKEN").value_or(environment("HUGGING_FACE_HUB_TOKEN").value_or("")));
  const auto file = hub_token_file();
  if (!token.empty() || !file || !path_exists(*file)) return token;
  return cleaned_token(text_of(File::for_reading(*file).read_all(kMaxTokenBytes)));
}

std::string cure_for_refusal(int status, std::string_view code) {
  if (code == "RevisionNotFound") return "Check the revision after the @.";
  if (code == "EntryNotFound") return "The file is gone. Run the same command again.";
  std::string_view first = status == 404 ? "Check the name and HF_ENDPOINT" : "Check the name";
  if (code == "GatedRepo") first = "Accept the terms on its page";
  return fmt::format("{}, and {}.", first,
                     hub_token().empty()
                         ? "if it is gated or private set HF_TOKEN or run hf auth login"
                         : "check that the token is valid and may read it");
}

}  // namespace

std::string hub_endpoint() {
  std::string endpoint = environment("HF_ENDPOINT").value_or("https://huggingface.co");
  if (!endpoint.starts_with("https://") && !endpoint.starts_with("http://"))
    throw UsageError("HF_ENDPOINT is not a URL. Begin it with https:// or http://.");
  endpoint.erase(endpoint.find_last_not_of('/') + 1);
  return endpoint;
}

bool is_on_hub(const std::string& url) {
  const std::string origin = origin_of(url);
  return !origin.empty() && origin == origin_of(hub_endpoint());
}

std::unique_ptr<HttpCall> call_hub(HttpRequest request, const std::stop_token& stop) {
  // libcurl drops this header when it follows a redirect to another scheme, host or port.
  if (const std::string token = is_on_hub(request.url) ? hub_token() : ""; !token.empty())
    request.headers.push_back("Authorization: Bearer " + token);
  return std::make_unique<HttpCall>(std::move(request), stop);
}

void require_hub_success(const HttpCall& call, const std::string& name) {
  // Only the error's code is reported: its message may repeat the request.
  std::string code = call.header("X-Error-Code").value_or("");
  if (!std::ranges::all_of(code, is_alphanumeric)) code.clear();
  try {
    call.require_success("", code);
  } catch (const NotFound&) {
    throw Error(ExitStatus::failed,
                fmt::format("{}: the Hub answers {}{}{}. {}", name, call.status(),
                            code.empty() ? "" : " ", code, cure_for_refusal(call.status(), code)));
  }
}

}  // namespace tarmill::storage
