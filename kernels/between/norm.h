// Layer and RMS norms of `a`, for rows.h. `b` holds the weights, and alpha is epsilon.
#pragma once

#include "between/rows.h"

namespace warpgemm {

template <class T, class S>
struct Norm {
  using Sum = T;
  using Own = S;
  static constexpr int kCount = Own::kCount;
  static constexpr bool kApplies = true;

  // `squares` are those of the distances from the mean, so that a large mean cancels nothing.
  struct State {
    Sum count, mean, squares;
  };

  static WG_INLINE State empty() { return {}; }

  static WG_INLINE State merge(State x, State y) {
    const Sum count = x.count + y.count, gap = y.mean - x.mean;
    const Sum step = gap * (x.count == 0 ? 1 : ratio(y.count, count));
    return {count, x.mean + step, x.squares + y.squares + x.count * step * gap};
  }

  static WG_INLINE State measure(const Params& p, const Tile&, const Own& share, Sum (&values)[kCount]) {
    share.load(values);
    const Sum count = share.count();
    // A true division, so that equal values have themselves as their mean.
    const Sum mean =
        p.pass.centres ? sumOver<kCount>([&](int i) { return values[i]; }) / greater(count, Sum(1)) : 0;
    Sum squares[2] = {};
    WG_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (share.has(i)) squares[i % 2] += (values[i] - mean) * (values[i] - mean);
    }
    return {count, mean, squares[0] + squares[1]};
  }

  static WG_INLINE void apply(const Params& p, const Own& share, State row, State, Sum (&values)[kCount]) {
    const Sum factor = inverseRoot(ratio(row.squares, row.count) + Sum(p.alpha));
    WG_UNROLL
    for (Sum& x : values) x = (x - row.mean) * factor;
    if (p.b.data) share.template loadTerms<Sum>(p.b, [&](int i, Sum x) { values[i] *= x; });
    if (p.bias.data) share.template loadTerms<Sum>(p.bias, [&](int i, Sum x) { values[i] += x; });
  }

 private:
  static WG_INLINE Sum inverseRoot(Sum x) {
#ifdef __CUDA_ARCH__
    return rsqrt(x);
#else
    return 1 / std::sqrt(x);
#endif
  }
};

}  // namespace warpgemm
