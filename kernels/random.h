// Counter-based random values: element `index` depends on the seed alone, not on the device or the thread.
#pragma once

#include "dtype.h"

namespace warpgemm {

// SplitMix64's output function.
WG_INLINE uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

// Standard normal by Box-Muller; integers are uniform over the range of i8.
template <class Element>
WG_INLINE Element randomElement(uint64_t seed, uint64_t index) {
  const uint64_t bits = scramble(scramble(seed) + (index + 1) * 0x9e3779b97f4a7c15);
  if constexpr (std::is_integral_v<Element>) {
    return Element(int8_t(bits));
  } else {
    using Real = std::conditional_t<std::is_same_v<Element, double>, double, float>;
    const Real radius = (Real(uint32_t(bits)) + Real(0.5)) * Real(0x1p-32);
    const Real angle = Real(int32_t(bits >> 32)) * Real(3.14159265358979324 * 0x1p-31);
    return convert<Element>(std::sqrt(-2 * std::log(radius)) * std::cos(angle));
  }
}

// Elements of the dense matrix that `zeros` and `random` fill.
WG_INLINE uint64_t elementsToFill(const Params& p) {
  return uint64_t{p.schedule.batches.value} * p.out.rows * p.out.cols;
}

}  // namespace warpgemm
