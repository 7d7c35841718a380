// What surrounds every kernel.
#pragma once

#include "overlap.cuh"
#include "status.h"

namespace warpgemm {

// For entries of catalogue.json that do not mention them.
struct ConfigDefaults {
  static constexpr bool gated = false, paired = false, grouped = false, gathers = false, kMajorB = false;
  static constexpr bool sparse = false, integers = false, patches = false;
  static constexpr int aBits = 16, bBits = 16;  // stored for each of K, in the families that have a choice
  static constexpr int consumers = 0, span = 0;
};

// A multiprocessor of sm_75 holds only 1024 threads.
template <class Config>
constexpr int residentBlocks() {
  return WG_TURING ? lesser(Config::blocksPerSm, 1024 / Config::threads) : Config::blocksPerSm;
}

// For a kernel that has nothing to check. Call it last.
WG_DEVICE void passStatusOn(const Params& p) {
  if (blockIdx.x != 0 || threadIdx.x != 0 || !p.status.out) return;
  awaitPreviousKernel();
  writeStatus(p.status, 0);
}

template <class Config, class Kernel>
WG_DEVICE void enter(const Params& p) {
  if constexpr (Config::grouped || Config::gathers) {
    // A grouped launch has a block more than it can have tiles, unless its blocks claim them.
    if (p.status.out && blockIdx.x == (Config::grouped ? gridDim.x - 1 : 0)) {
      awaitPreviousKernel();
      const uint32_t own = findFaults(p, threadIdx.x, Config::threads);
      const uint32_t faults = (__syncthreads_or(own & kBadOffsets) ? kBadOffsets : 0) |
                              (__syncthreads_or(own & kBadRow) ? kBadRow : 0);
      if (threadIdx.x == 0) writeStatus(p.status, faults);
    }
    Kernel::run(p);
  } else {
    Kernel::run(p);
    // Warpgroups with unlike numbers of registers must not meet again, so there the consumers do this.
    if constexpr (Config::consumers == 0) passStatusOn(p);
  }
}

}  // namespace warpgemm
