#include "common/recipe/value.h"

#include <algorithm>
#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"

namespace tarmill::recipe {
namespace {

bool same_scalar(const std::string& a, const std::string& b) {
  if (a == b) return true;
  // A double cannot tell large integers apart, and seeds may be large.
  if (parse_integer(a) && parse_integer(b)) return parse_integer(a) == parse_integer(b);
  return parse_number(a) && parse_number(a) == parse_number(b);
}

// Unlike `Value::find`, this takes a key with a dot in it, such as a name inside JSON.
const Value* child_of(const Value& map, std::string_view key) {
  const auto child = std::ranges::find(map.children, key, &Value::key);
  return map.kind != Value::Kind::map || child == map.children.end() ? nullptr : &*child;
}

void collect_differences(const Value& a, const Value& b, const std::string& path,
                         std::vector<std::string>& found) {
  if (a.kind != Value::Kind::map || b.kind != Value::Kind::map) {
    const auto same = [](const Value& x, const Value& y) { return differences(x, y).empty(); };
    if (a.kind != b.kind || !same_scalar(a.text, b.text) ||
        !std::ranges::equal(a.children, b.children, same)) {
      found.push_back(path);
    }
    return;
  }
  const std::string prefix = path.empty() ? "" : path + ".";
  for (const Value& child : a.children) {
    if (const Value* other = child_of(b, child.key)) {
      collect_differences(child, *other, prefix + child.key, found);
    } else {
      found.push_back(prefix + child.key);
    }
  }
  for (const Value& child : b.children) {
    if (child_of(a, child.key) == nullptr) found.push_back(prefix + child.key);
  }
}

}  // namespace

Value Value::scalar(std::string text) { return {.kind = Kind::scalar, .text = std::move(text)}; }

const Value* Value::find(std::string_view path) const {
  const Value* at = this;
  for (const std::string_view name : split(path, ".")) {
    at = child_of(*at, name);
    if (at == nullptr) break;
  }
  return at;
}

void Value::put(std::string_view path, Value value) {
  Value* at = this;
  for (const std::string_view name : split(path, ".")) {
    if (at->kind == Kind::null) at->kind = Kind::map;
    if (at->kind != Kind::map) {
      throw UsageError("cannot set {}: '{}' holds no keys. Set it as a whole.", path, at->key);
    }
    auto child = std::ranges::find(at->children, name, &Value::key);
    if (child == at->children.end()) {
      child = at->children.insert(child, {.key = std::string(name), .origin = value.origin});
    }
    at = &*child;
  }
  value.key = at->key;
  *at = std::move(value);
}

std::vector<std::string> differences(const Value& a, const Value& b) {
  std::vector<std::string> found;
  collect_differences(a, b, "", found);
  return found;
}

}  // namespace tarmill::recipe
