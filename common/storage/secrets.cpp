#include "common/storage/secrets.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "common/base/text.h"
#include "common/storage/location.h"

namespace tarmill::storage {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-";

bool has_only(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

std::string_view unquoted(std::string_view word) {
  const bool quoted = word.size() > 1 && is_among(word.front(), "'\"") && word.back() == word[0];
  return quoted ? word.substr(1, word.size() - 2) : word;
}

// Whether `text` is `$NAME` or `${NAME}`.
bool is_variable(std::string_view text) {
  return text.starts_with('$') && std::ranges::all_of(text.substr(1), [](char c) {
           return (c >= 'A' && c <= 'Z') || is_among(c, kDigits) || is_among(c, "_{}");
         });
}

bool is_plain_value(std::string_view value) {
  constexpr std::size_t kLongestCount = 3;
  const bool is_range = value.starts_with('{') && has_only(value, "{}.0123456789");
  return value == "true" || value == "false" || is_range || is_variable(value) ||
         (value.size() <= kLongestCount && has_only(value, kDigits));
}

std::string public_query(std::string_view query) {
  std::string shown;
  for (const std::string_view pair : split(query, "&")) {
    const std::size_t value = pair.find('=') + 1;  // 0 if there is no `=`.
    shown += shown.empty() ? '?' : '&';
    shown += pair.substr(0, value);
    shown += is_plain_value(pair.substr(value)) ? pair.substr(value) : kHidden;
  }
  return shown;
}

// Where the `@` after the user and password stands in what follows `://`, if anywhere.
std::size_t end_of_login(std::string_view rest) {
  const std::string_view host = rest.substr(0, rest.find_first_of("/?#"));
  const std::size_t colon = host.rfind(':');
  // A password with a slash in it makes a wrong URL, which an error will quote.
  const bool is_cut_password = colon != std::string_view::npos && !host.ends_with(']') &&
                               host.find('@', colon) == std::string_view::npos &&
                               !has_only(host.substr(colon + 1), kDigits);
  return (is_cut_password ? rest : host).rfind('@');
}

std::string public_url(std::string_view url) {
  std::string shown(url.substr(0, url.find("://") + 3));
  std::string_view rest = url.substr(shown.size());
  if (const std::size_t at = end_of_login(rest); at != std::string_view::npos) {
    const bool plain = std::ranges::all_of(split(rest.substr(0, at), ":"), is_variable);
    shown += plain ? rest.substr(0, at) : kHidden;
    rest.remove_prefix(at);
  }
  // Here a question mark is a wildcard. On the Hub, one with a value after it may be a pasted
  // token.
  const bool has_no_query =
      shown == "s3://" ||
      (shown == "hf://" && rest.find('=', rest.find('?')) == std::string_view::npos);
  const std::size_t mark = has_no_query ? std::string_view::npos : rest.find('?');
  shown += rest.substr(0, mark);
  return mark == std::string_view::npos ? shown : shown + public_query(rest.substr(mark + 1));
}

// The words of `command` as a shell would split them, with their quotes.
std::vector<std::string_view> shell_words(std::string_view command) {
  std::vector<std::string_view> words;
  char quote = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= command.size(); ++i) {
    if (i == command.size() || (quote == 0 && is_among(command[i], " \t\n"))) {
      if (i > start) words.push_back(command.substr(start, i - start));
      start = i + 1;
    } else if (command[i] == '\\' && quote != '\'' && i + 1 < command.size()) {
      ++i;
    } else if (quote == 0 ? is_among(command[i], "'\"") : command[i] == quote) {
      quote = quote == 0 ? command[i] : '\0';
    }
  }
  return words;
}

bool is_operator(std::string_view word) { return has_only(word, "|&;"); }

bool is_plain_word(std::string_view word) {
  constexpr std::size_t kLongestShortFlags = 5;
  constexpr auto kVerbs =
      std::to_array<std::string_view>({"cat", "cp", "get", "object", "s3", "storage", "-O-"});
  const bool is_flag = word.starts_with('-') && has_only(word, kLetters) &&
                       (word.starts_with("--") || word.size() <= kLongestShortFlags);
  const bool is_shard =
      has_tar_extension(word) && word.find_first_of("=@ \t\n") == std::string_view::npos;
  return is_flag || is_shard || is_operator(word) || is_variable(word) ||
         std::ranges::find(kVerbs, word) != kVerbs.end();
}

std::string public_word(std::string_view word, bool is_program) {
  const std::string_view text = unquoted(word);
  const std::size_t scheme = text.find("://");
  if (scheme != std::string_view::npos &&
      std::ranges::all_of(text.substr(0, scheme), is_alphanumeric) &&
      text.find(' ') == std::string_view::npos) {
    return fmt::format("{0}{1}{0}", word.substr(0, (word.size() - text.size()) / 2),
                       public_url(text));
  }
  const bool plain = is_program ? text.find('=') == std::string_view::npos : is_plain_word(text);
  return std::string(plain ? word : kHidden);
}

std::string public_command(std::string_view command) {
  std::string shown;
  bool is_program = true;
  bool hides = false;
  for (const std::string_view word : shell_words(command)) {
    const std::string kept = public_word(word, is_program);
    shown += (shown.empty() ? "" : " ") + kept;
    hides = hides || kept != word;
    is_program = is_operator(word) || (is_program && kept == kHidden);
  }
  return hides ? shown : std::string(command);
}

}  // namespace

std::string without_secrets(std::string_view name) {
  if (is_local(name)) return std::string(name);
  if (!is_command(name)) return public_url(name);
  return std::string(kPipePrefix) + public_command(name.substr(kPipePrefix.size()));
}

std::string without_secrets_of(std::string_view name, std::string text) {
  constexpr std::size_t kShortestSecret = 4;
  const std::string shown = without_secrets(name);
  std::string pieces(name);
  std::ranges::replace_if(pieces, [](char c) { return is_among(c, "'\"=:@&?;/\t\n"); }, ' ');
  for (const std::string_view piece : split(pieces, " ")) {
    if (piece.size() < kShortestSecret || shown.find(piece) != std::string::npos) continue;
    text = replaced(text, piece, kHidden);
  }
  return text;
}

}  // namespace tarmill::storage
