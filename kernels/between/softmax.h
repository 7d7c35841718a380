// The softmax of alpha times `a`, for rows.h. `b` is a mask: of bytes, where 0 hides, or of floats to add.
#pragma once

#include <limits>

#include "activations.h"
#include "between/rows.h"

namespace warpgemm {

template <class T, class S>
struct Softmax {
  using Sum = T;
  using Own = S;
  static constexpr int kCount = Own::kCount;
  static constexpr bool kApplies = true;

  // `total` is the sum of exp(x - peak).
  struct State {
    Sum peak, total;
  };

  // Where all is hidden, the peak stays finite, so that no difference is NaN.
  static WG_INLINE State empty() { return {std::numeric_limits<Sum>::lowest(), 0}; }

  static WG_INLINE State merge(State x, State y) {
    const Sum peak = greater(x.peak, y.peak);
    return {peak, x.total * exponential(x.peak - peak) + y.total * exponential(y.peak - peak)};
  }

  // Leaves the exponentials relative to the share's own peak.
  static WG_INLINE State measure(const Params& p, const Tile& tile, const Own& share, Sum (&values)[kCount]) {
    const Sum scale = Sum(p.alpha), hidden = -std::numeric_limits<Sum>::infinity();
    share.load(values);
    WG_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] = share.has(i) ? values[i] * scale : hidden;
    if (p.b.data && sizeOf(p.b.dtype) == 1) {
      share.template read<uint8_t, lesser(kCount, 16)>(
          p.b, tile.row, [&](int i, uint8_t keep) { values[i] = keep ? values[i] : hidden; });
    } else if (p.b.data) {
      share.template loadTerms<Sum>(
          p.b, [&](int i, Sum term) { values[i] = term == hidden ? hidden : values[i] + term; });
    }
    if (p.pass.causal) {
      // The last row sees every column.
      const int seen = share.countBefore(p.a.cols - (p.a.rows - 1 - tile.row));
      WG_UNROLL
      for (int i = 0; i < kCount; ++i) values[i] = i < seen ? values[i] : hidden;
    }
    Sum peak = empty().peak;
    WG_UNROLL
    for (const Sum x : values) peak = greaterNumber(peak, x);
    return {peak, sumOver<kCount>([&](int i) { return values[i] = exponential(values[i] - peak); })};
  }

  static WG_INLINE void apply(const Params&, const Own&, State row, State own, Sum (&values)[kCount]) {
    const Sum factor = row.total == 0 ? 0 : ratio(exponential(own.peak - row.peak), row.total);
    WG_UNROLL
    for (Sum& x : values) x *= factor;
  }

 private:
  static WG_INLINE Sum exponential(Sum x) { return twoTo(x * Sum(kLog2E)); }

  // `peak` is never NaN.
  static WG_INLINE Sum greaterNumber(Sum peak, Sum x) {
#ifdef __CUDA_ARCH__
    return fmax(peak, x);
#else
    return greater(peak, x);
#endif
  }
};

}  // namespace warpgemm
