#include "common/storage/object.h"

#include "common/base/error.h"
#include "common/base/file.h"
#include "common/storage/file_object.h"
#include "common/storage/retrying_object.h"

namespace tarmill {

std::string local_path(const std::string& name) {
  for (const std::string_view prefix : {"file://", "file:"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  const std::size_t separator = name.find("://");
  if (name.starts_with("pipe:") || (separator != std::string::npos && name.find('/') > separator)) {
    // The rest of the name may hold a secret.
    throw UsageError("{}: shards are not yet supported. Copy them to a local or mounted folder.",
                     name.substr(0, name.find(':')));
  }
  return expand_home(name);
}

std::unique_ptr<Object> open_object(const std::string& name) {
  return std::make_unique<RetryingObject>(std::make_unique<FileObject>(local_path(name)));
}

}  // namespace tarmill
