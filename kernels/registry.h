// Every compiled kernel, by its name in catalogue.json.
#pragma once

#include <string>
#include <unordered_map>

#include "params.h"

namespace warpgemm {

using KernelFunction = void (*)(Params);
using KernelRegistry = std::unordered_map<std::string, KernelFunction>;

inline KernelRegistry& cudaKernels() {
  static auto* registry = new KernelRegistry;
  return *registry;
}

}  // namespace warpgemm
