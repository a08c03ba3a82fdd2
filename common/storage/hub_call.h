#pragma once

#include <memory>
#include <string>

#include "common/storage/http_call.h"

/// Requests to the Hugging Face Hub, configured as its own client, `huggingface_hub`, is.
namespace tarmill::storage {

/// `HF_ENDPOINT` or the public Hub, with no slash at its end.
[[nodiscard]] std::string hub_endpoint();

/// Whether `url` has the scheme, the host and the port of the endpoint.
[[nodiscard]] bool is_on_hub(const std::string& url);

/// Sends `request`, with the user's token if it goes to the Hub itself.
[[nodiscard]] std::unique_ptr<HttpCall> call_hub(HttpRequest request, const std::stop_token& stop);

/// Throws unless the Hub's answer about `name` is a success. A refusal is a plain `Error`, so that
/// it is neither retried nor taken for the absence of an optional file.
void require_hub_success(const HttpCall& call, const std::string& name);

}  // namespace tarmill::storage
