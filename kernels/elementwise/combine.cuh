// combine.h, with a thread for each quad of the output.
#pragma once

#include "combine.h"
#include "overlap.cuh"

namespace warpgemm {

template <class Config>
struct Combine {
  static_assert(Config::tileM == 1 && Config::tileN == 4);

  static WG_DEVICE void run(const Params& p) {
    const uint32_t index = blockIdx.x * Config::threads + threadIdx.x;
    awaitPreviousKernel();
    if (index < p.schedule.tiles) combineTile(p, index);
  }
};

}  // namespace warpgemm
