// The elementwise skeleton, with its operations.
#pragma once

#include "between/share.h"

namespace warpgemm {

template <class Op>
struct Map {
  template <class Team>
  static WG_INLINE void run(const Params& p, const Tile& tile, const Team& team) {
    using Own = typename Op::Own;
    int start = tile.col;
    do Op::apply(p, tile, Own(p, tile, start, team.member));
    while (!Own::kOneChunk && (start += p.team * Own::kCount) < Own::endOf(p, tile));
  }
};

// `a` plus or times `b`. Without a `b`, that is alpha.
template <class Sum, class S>
struct Arithmetic {
  using Own = S;

  static WG_INLINE void apply(const Params& p, const Tile&, const Own& share) {
    Sum values[Own::kCount];
    share.load(values);
    const auto combine = [&](int i, Sum b) { values[i] = p.pass.multiplies ? values[i] * b : values[i] + b; };
    if (p.b.data) {
      share.template loadTerms<Sum>(p.b, combine);
    } else {
      WG_UNROLL
      for (int i = 0; i < Own::kCount; ++i) combine(i, Sum(p.alpha));
    }
    share.store(values);
  }
};

// The bits of the row of `a` that `rows` names, or zeros if there is none. status.h reports that.
template <class, class S>
struct Take {
  using Own = S;

  static WG_INLINE void apply(const Params& p, const Tile& tile, const Own& share) {
    const uint32_t row = reinterpret_cast<const uint32_t*>(p.rows.data)[tile.row];
    const auto copy = [&](auto bits) WG_INLINED {
      using Bits = decltype(bits);
      Bits values[Own::kCount] = {};
      if (row < uint32_t(p.a.rows))
        share.template read<Bits>(p.a, row, [&](int i, Bits b) { values[i] = b; });
      share.template write<Bits>(values);
    };
    // The planner gives wider elements as several of these.
    p.a.dtype == DType::i32 ? copy(uint32_t{}) : p.a.dtype == DType::f16 ? copy(uint16_t{}) : copy(uint8_t{});
  }
};

}  // namespace warpgemm
