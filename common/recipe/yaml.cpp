#include "common/recipe/yaml.h"

#include <yaml-cpp/binary.h>
#include <yaml-cpp/emitter.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/null.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <utility>
#include <vector>

#include "common/base/bytes.h"
#include "common/base/error.h"
#include "common/base/json.h"
#include "common/base/text.h"

namespace tarmill::recipe {
namespace {

// YAML is Unicode and a path is any bytes, so a path that is not UTF-8 is written as `!!binary`.
constexpr std::string_view kBinaryTag = "tag:yaml.org,2002:binary";

// The text that a tree may hold once its aliases are expanded: twice that of the largest file.
constexpr std::size_t kMaxExpandedBytes = 32'000'000;

/// Builds a `Value` from the parser's events. `YAML::Node` would accept a key twice, and would
/// let aliases grow a small file into a tree of any size.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view source, Lines lines) : source_(source), lines_(lines) {}

  [[nodiscard]] Value take() && { return std::move(root_); }

  [[nodiscard]] std::string origin(const YAML::Mark& mark) const {
    return lines_ == Lines::numbered ? fmt::format("{}:{}", source_, mark.line + 1) : source_;
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open(Value::Kind::null, mark, anchor);
    close();
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    open(Value::Kind::scalar, mark, anchor).text = tag == kBinaryTag ? decoded(text, mark) : text;
    count({.bytes = text.size()}, stack_.back().value.origin);
    close();
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto named = anchors_.find(anchor);
    if (named == anchors_.end()) throw UsageError("{}: an alias holds itself.", origin(mark));
    count(named->second.extent, origin(mark));
    attach(named->second.value);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Value::Kind::list, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Value::Kind::map, mark, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  struct Extent {
    int nodes = 0;
    std::size_t bytes = 0;
  };
  struct OpenNode {
    Value value;
    YAML::anchor_t anchor = YAML::NullAnchor;
    Extent before;
    std::optional<Value> key;  // In a map, the key that waits for its value.
    std::set<std::string> keys;
  };
  struct Anchored {
    Value value;
    Extent extent;
  };

  [[nodiscard]] std::string decoded(const std::string& base64, const YAML::Mark& mark) const {
    const Bytes bytes = YAML::DecodeBase64(base64);
    if (bytes.empty() && !base64.empty()) {
      throw UsageError("{}: a !!binary value must be base64. For text, remove the tag.",
                       origin(mark));
    }
    return std::string(text_of(bytes));
  }

  void count(Extent more, const std::string& where) {
    total_ = {.nodes = total_.nodes + more.nodes, .bytes = total_.bytes + more.bytes};
    if (total_.bytes > kMaxExpandedBytes) {
      throw UsageError("{}: with its aliases repeated, a recipe holds at most {} of text.", where,
                       format_bytes(kMaxExpandedBytes));
    }
    if (total_.nodes > kMaxValueNodes || std::ssize(stack_) > kMaxValueDepth) {
      throw UsageError("{}: a recipe holds at most {} values, {} deep.", where, kMaxValueNodes,
                       kMaxValueDepth);
    }
  }

  Value& open(Value::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    stack_.push_back(
        {.value = {.kind = kind, .origin = origin(mark)}, .anchor = anchor, .before = total_});
    count({.nodes = 1}, stack_.back().value.origin);
    return stack_.back().value;
  }

  void close() {
    OpenNode done = std::move(stack_.back());
    stack_.pop_back();
    if (done.anchor != YAML::NullAnchor) {
      const Extent extent{.nodes = total_.nodes - done.before.nodes,
                          .bytes = total_.bytes - done.before.bytes};
      // An anchor keeps a copy, and anchors may be nested.
      count({.bytes = extent.bytes}, done.value.origin);
      anchors_[done.anchor] = {.value = done.value, .extent = extent};
    }
    attach(std::move(done.value));
  }

  void attach(Value value) {
    if (stack_.empty()) {
      root_ = std::move(value);
      return;
    }
    OpenNode& parent = stack_.back();
    if (parent.value.kind == Value::Kind::map) {
      if (!parent.key) {
        parent.key = std::move(value);
        return;
      }
      value.key = parent.key->text;
      value.origin = parent.key->origin;
      parent.key.reset();
      if (!parent.keys.insert(value.key).second) {
        throw UsageError("{}: the key '{}' is given twice. Keep one.", value.origin, value.key);
      }
    }
    parent.value.children.push_back(std::move(value));
  }

  std::string source_;
  Lines lines_;
  Value root_;
  std::vector<OpenNode> stack_;
  std::map<YAML::anchor_t, Anchored> anchors_;
  Extent total_;
};

void emit(YAML::Emitter& out, const Value& value, bool one_line) {
  switch (value.kind) {
    case Value::Kind::null:
      out << YAML::Null;
      break;
    case Value::Kind::scalar:
      if (is_utf8(value.text)) {
        out << value.text;
      } else {
        out << YAML::Binary(bytes_of(value.text).data(), value.text.size());
      }
      break;
    case Value::Kind::list:
      out << YAML::Flow << YAML::BeginSeq;
      for (const Value& item : value.children) emit(out, item, true);
      out << YAML::EndSeq;
      break;
    case Value::Kind::map:
      out << (one_line ? YAML::Flow : YAML::Block) << YAML::BeginMap;
      for (const Value& child : value.children) {
        out << YAML::Key << child.key << YAML::Value;
        emit(out, child, one_line);
      }
      out << YAML::EndMap;
      break;
  }
}

std::string emitted(const Value& value, bool one_line) {
  YAML::Emitter out;
  out.SetNullFormat(YAML::LowerNull);
  emit(out, value, one_line);
  return out.c_str();
}

}  // namespace

Value parse_yaml(std::string_view text, std::string_view source, Lines lines) {
  std::istringstream stream{std::string(text)};
  TreeBuilder first(source, lines);
  TreeBuilder second(source, lines);
  try {
    YAML::Parser parser(stream);
    parser.HandleNextDocument(first);
    parser.HandleNextDocument(second);
  } catch (const YAML::Exception& error) {
    throw UsageError(
        "{}: this is not valid YAML: {}. Check brackets and quotes, and indent with "
        "spaces, not tabs.",
        first.origin(error.mark), error.msg);
  }
  if (const Value extra = std::move(second).take(); extra.kind != Value::Kind::null) {
    throw UsageError("{}: a second YAML document starts here. Keep one.", extra.origin);
  }
  return std::move(first).take();
}

std::string to_yaml(const Value& value) { return emitted(value, false) + "\n"; }

std::string to_inline_yaml(const Value& value) { return emitted(value, true); }

}  // namespace tarmill::recipe
