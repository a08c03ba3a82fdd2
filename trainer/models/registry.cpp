#include "trainer/models/registry.h"

#include "trainer/models/model.h"

namespace tarmill {

ModelFactory read_model(const Setting& name) {
  std::vector<ModelKind> kinds;
  for (const auto family : {resnet_family, tiny_family}) {
    std::ranges::copy(family(), std::back_inserter(kinds));
  }
  return name.row_of(kinds).make;
}

}  // namespace tarmill
