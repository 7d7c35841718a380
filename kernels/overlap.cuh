// How a kernel overlaps the one before it (programmatic dependent launch, sm_90 and later).
//
// A kernel lets the next one start only once the previous one has ended, so at most two run at a time. While
// the previous one runs, a block may:
//  - set itself up, and prefetch into L2, which later writes keep up to date;
//  - load and multiply its operands, if the host saw that the previous kernel writes neither (earlyBlocks),
//    and claim tiles, from a counter that the previous kernel does not use.
// Every other access to global memory comes after awaitPreviousKernel().
#pragma once

#include <cstddef>

#include "ptx/grid.cuh"

namespace warpgemm {

WG_DEVICE void awaitPreviousKernel() { ptx::waitThenAllowNext(); }

WG_DEVICE bool startsEarly(const Params& p) { return blockIdx.x < p.earlyBlocks; }

// Call before loading `a` or `b` through L1.
WG_DEVICE void awaitOperands(const Params& p) {
  startsEarly(p) ? ptx::acquireGlobal() : awaitPreviousKernel();
}

// Each line of the parameters misses the constant cache once in a launch. Here the block's warps take those
// misses together, instead of one after another on the way to the first load and the first store.
WG_DEVICE void warmParams(const Params& p, int warp, int warps) {
  constexpr int kLineWords = 16, kLines = offsetof(Params, c) / (4 * kLineWords) + 1;
  uint32_t digest = 0;
  WG_ROLLED
  for (int line = warp; line < kLines; line += warps)
    digest |= reinterpret_cast<const uint32_t*>(&p)[line * kLineWords];
  if (digest == 0x9e3779b9) __nanosleep(0);  // keeps the loads
}

}  // namespace warpgemm
