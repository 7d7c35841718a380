// Fills a new, dense matrix with zeros or random values.
#pragma once

#include "overlap.cuh"
#include "random.h"

namespace warpgemm {

template <class Config>
struct Fill {
  static WG_DEVICE void run(const Params& p) {
    const uint64_t first = uint64_t{blockIdx.x} * Config::threads + threadIdx.x;
    const uint64_t step = uint64_t{gridDim.x} * Config::threads;
    awaitPreviousKernel();
    if constexpr (Config::random) {
      withType(p.out.dtype, [&](auto element) {
        using Element = decltype(element);
        for (uint64_t i = first; i < elementsToFill(p); i += step) {
          reinterpret_cast<Element*>(p.out.data)[i] = randomElement<Element>(p.seed, i);
        }
      });
    } else {
      const uint64_t words =
          ceilDiv<uint64_t>(elementsToFill(p) * sizeOf(p.out.dtype), 16);  // allocations are whole words
      for (uint64_t i = first; i < words; i += step) reinterpret_cast<uint4*>(p.out.data)[i] = uint4{};
    }
  }
};

}  // namespace warpgemm
