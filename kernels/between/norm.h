// Layer and RMS norms of `a`, for rows.h. `b` holds the weights, and alpha is epsilon.
#pragma once

#include "between/rows.h"

namespace warpgemm {

template <class T, int Count>
struct Norm {
  using Sum = T;
  static constexpr int kCount = Count, kSome = lesser(Count, 8);
  static constexpr bool kApplies = true;

  // `squares` are those of the distances from the mean, so that a large mean cancels nothing.
  struct State {
    Sum count, mean, squares;
  };

  static WG_INLINE State empty() { return {}; }

  static WG_INLINE State merge(State x, State y) {
    const Sum count = x.count + y.count, gap = y.mean - x.mean;
    const Sum step = gap * (x.count == 0 ? 1 : y.count / count);
    return {count, x.mean + step, x.squares + y.squares + x.count * step * gap};
  }

  static WG_INLINE State measure(const Params& p, const Tile&, const Share<Count>& share,
                                 Sum (&values)[Count]) {
    share.load(values);
    const int count = share.count();
    const Sum mean =
        p.pass.centres ? sumOver<Count>([&](int i) { return values[i]; }) / greater(count, 1) : 0;
    return {Sum(count), mean, sumOver<Count>([&](int i) {
              const Sum distance = i < count ? values[i] - mean : 0;
              return distance * distance;
            })};
  }

  static WG_INLINE void apply(const Params& p, const Share<Count>& share, State row, State,
                              Sum (&values)[Count]) {
    const Sum factor = 1 / std::sqrt(row.squares / row.count + Sum(p.alpha));
    WG_UNROLL
    for (Sum& x : values) x = (x - row.mean) * factor;
    // One copy of the loads serves both.
    WG_ROLLED
    for (int term = 0; term < 2; ++term) {
      const View& view = term == 0 ? p.b : p.bias;
      if (!view.data) continue;
      WG_UNROLL
      for (int from = 0; from < Count; from += kSome) {
        share.template load<Sum, kSome>(
            view, from, [&](int i, Sum x) { values[i] = term == 0 ? values[i] * x : values[i] + x; });
      }
    }
  }
};

}  // namespace warpgemm
