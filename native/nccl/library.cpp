#include "nccl/library.h"

#include <dlfcn.h>

#include <cstdlib>

#include "failure.h"

namespace warpgemm::nccl {
namespace {

constexpr int kOldestVersion = 21800;

Library open(const std::string& path) {
  void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto found = [](void* pointer) {
    return pointer ? pointer : throw Failure("ERR_DISTRIBUTED", dlerror());
  };
  found(handle);
  Library library;
#define WG_FIND(Returned, name, ...) \
  library.name = reinterpret_cast<decltype(library.name)>(found(dlsym(handle, "nccl" #name)));
  WG_NCCL_FUNCTIONS(WG_FIND)
#undef WG_FIND
  int version = 0;
  library.GetVersion(&version);
  if (version < kOldestVersion)
    throw Failure("ERR_DISTRIBUTED", path + " has version code " + std::to_string(version));
  // Otherwise the first collective of each kind would block its caller until every rank had made it.
  setenv("NCCL_RUNTIME_CONNECT", "0", false);
  return library;
}

}  // namespace

void Library::check(Result result, const char* operation) const {
  if (result == kSuccess || result == kInProgress) return;
  throw Failure("ERR_DISTRIBUTED", std::string("NCCL failed while ") + operation + ": " +
                                       GetErrorString(result) + " (" + GetLastError(nullptr) + ")");
}

const Library& load(const std::string& path) {
  static const Library library = open(path);
  return library;
}

}  // namespace warpgemm::nccl
