#include "common/storage/signed_url.h"

#include <algorithm>
#include <array>
#include <vector>

#include "common/base/text.h"

namespace tarmill::storage {
namespace {

/// The query parameters of one kind of signature, in lower case and separated by spaces.
struct SigningScheme {
  std::string_view required;  // A URL is signed this way only if it has all of these.
  std::string_view optional;
};

constexpr auto kSigningSchemes = std::to_array<SigningScheme>({
    // S3, in versions 4 and 2.
    {"x-amz-signature x-amz-credential",
     "x-amz-algorithm x-amz-content-sha256 x-amz-date x-amz-expires x-amz-region-set "
     "x-amz-security-token x-amz-signedheaders"},
    {"signature awsaccesskeyid", "expires x-amz-security-token"},
    // Google Cloud Storage, in versions 4 and 2, and Cloud CDN.
    {"x-goog-signature x-goog-credential",
     "x-goog-algorithm x-goog-date x-goog-expires x-goog-signedheaders"},
    {"signature googleaccessid", "expires"},
    {"signature keyname", "expires urlprefix"},
    // CloudFront.
    {"signature key-pair-id", "expires hash-algorithm policy"},
    // Azure's shared access signatures.
    {"sig sv",
     "saoid scid sdd se ses si sip ske skoid sks skt sktid skv sp spr sr srt ss st suoid"},
});

std::string parameter_name(std::string_view parameter) {
  return lower_case(parameter.substr(0, parameter.find('=')));
}

}  // namespace

std::string without_signature(std::string_view url) {
  const std::size_t mark = url.find('?');
  if (mark == std::string_view::npos) return std::string(url);
  std::vector<std::string_view> parameters = split(url.substr(mark + 1), "&");
  const auto is_present = [&](std::string_view name) {
    return std::ranges::count(parameters, name, parameter_name) > 0;
  };
  for (const SigningScheme& scheme : kSigningSchemes) {
    if (!std::ranges::all_of(split(scheme.required, " "), is_present)) continue;
    for (const std::string_view names : {scheme.required, scheme.optional}) {
      for (const std::string_view name : split(names, " "))
        std::erase_if(parameters,
                      [&](std::string_view one) { return parameter_name(one) == name; });
    }
  }
  std::string rest(url.substr(0, mark));
  for (const std::string_view parameter : parameters) {
    rest += rest.size() == mark ? '?' : '&';
    rest += parameter;
  }
  return rest;
}

}  // namespace tarmill::storage
