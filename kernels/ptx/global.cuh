// Global memory.
#pragma once

#include "params.h"

namespace warpgemm::ptx {

// One 16-byte store. From C++, nvcc may split it into four.
WG_DEVICE void storeWord(void* address, uint4 v) {
  asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(v.x), "r"(v.y), "r"(v.z),
               "r"(v.w));
}

WG_DEVICE void prefetchToL2(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

}  // namespace warpgemm::ptx
