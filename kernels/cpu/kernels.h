// The CPU device's kernels.
#pragma once

#include <cstddef>
#include <string>

#include "params.h"

namespace warpgemm::cpu {

using Kernel = void (*)(const Params&);

// The kernel of this name, or null if there is none or this processor lacks its instructions.
Kernel findProduct(const std::string& name);
Kernel findHelper(const std::string& name);
Kernel findBetween(const std::string& name);  // the helpers of between/

// Converts `count` contiguous elements on the calling thread.
void convertRun(const char* from, DType fromType, char* to, DType toType, size_t count);

// A memcpy of at least a cache line, which leaves nothing of its target in the caches.
void streamBytes(const char* from, char* to, size_t bytes);

}  // namespace warpgemm::cpu
