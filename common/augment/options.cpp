#include "common/augment/options.h"

namespace tarmill {

Value name_in(const Setting& entry, std::string_view expected) {
  const Value& given = entry.value();
  if (!entry.is_scalar() && (given.kind != Value::Kind::map || given.children.size() != 1)) {
    entry.expected(expected);
  }
  return {.kind = Value::Kind::scalar,
          .text = entry.is_scalar() ? entry.text() : given.children.front().key,
          .origin = given.origin};
}

}  // namespace tarmill
