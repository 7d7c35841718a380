// The softmax of alpha times `a`, for rows.h. `b` is a mask: of bytes, where 0 hides, or of floats to add.
#pragma once

#include <limits>

#include "activations.h"
#include "between/rows.h"

namespace warpgemm {

template <class T, int Count>
struct Softmax {
  using Sum = T;
  static constexpr int kCount = Count, kSome = lesser(Count, 8);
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
  static WG_INLINE State measure(const Params& p, const Tile& tile, const Share<Count>& share,
                                 Sum (&values)[Count]) {
    const Sum scale = Sum(p.alpha), hidden = -std::numeric_limits<Sum>::infinity();
    // The last row sees every column.
    const int seen = share.countBefore(p.a.cols - (p.pass.causal ? p.a.rows - 1 - tile.row : 0));
    share.template load<Sum>(p.a, 0, [&](int i, Sum x) { values[i] = i < seen ? x * scale : hidden; });
    if (p.b.data && sizeOf(p.b.dtype) == 1) {
      WG_UNROLL
      for (int from = 0; from < Count; from += kSome) {
        share.template read<uint8_t, kSome>(
            p.b, tile.row, from, [&](int i, uint8_t keep) { values[i] = keep ? values[i] : hidden; });
      }
    } else if (p.b.data) {
      WG_UNROLL
      for (int from = 0; from < Count; from += kSome) {
        share.template load<Sum, kSome>(p.b, from, [&](int i, Sum term) {
          values[i] = term == hidden || i >= seen ? hidden : values[i] + term;
        });
      }
    }
    Sum peak = empty().peak;
    WG_UNROLL
    for (const Sum x : values) peak = greaterNumber(peak, x);
    return {peak, sumOver<Count>([&](int i) { return values[i] = exponential(values[i] - peak); })};
  }

  static WG_INLINE void apply(const Params&, const Share<Count>&, State row, State own,
                              Sum (&values)[Count]) {
    const Sum factor = row.total == 0 ? 0 : exponential(own.peak - row.peak) / row.total;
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
