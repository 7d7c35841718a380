// The elementwise skeleton, with its operations.
#pragma once

#include "between/share.h"

namespace warpgemm {

template <class Op>
struct Map {
  template <class Team>
  static WG_INLINE void run(const Params& p, const Tile& tile, const Team& team) {
    for (int start = tile.col; start < Share<Op::kCount>::endOf(p, tile); start += p.team * Op::kCount)
      Op::apply(p, tile, Share<Op::kCount>(p, tile, start, team.member));
  }
};

// `a` plus or times `b`. Without a `b`, that is alpha.
template <class Sum, int Count>
struct Arithmetic {
  static constexpr int kCount = Count;

  static WG_INLINE void apply(const Params& p, const Tile&, const Share<Count>& share) {
    Sum values[Count];
    share.load(values);
    const auto combine = [&](int i, Sum b) { values[i] = p.pass.multiplies ? values[i] * b : values[i] + b; };
    if (p.b.data) {
      share.template load<Sum>(p.b, 0, combine);
    } else {
      WG_UNROLL
      for (int i = 0; i < Count; ++i) combine(i, Sum(p.alpha));
    }
    share.store(values);
  }
};

// The bits of the row of `a` that `rows` names, or zeros if there is none. status.h reports that.
template <class, int Count>
struct Take {
  static constexpr int kCount = Count;

  static WG_INLINE void apply(const Params& p, const Tile& tile, const Share<Count>& share) {
    const uint32_t row = reinterpret_cast<const uint32_t*>(p.rows.data)[tile.row];
    const auto copy = [&](auto bits) WG_INLINED {
      using Bits = decltype(bits);
      Bits values[Count] = {};
      if (row < uint32_t(p.a.rows))
        share.template read<Bits>(p.a, row, 0, [&](int i, Bits b) { values[i] = b; });
      share.template write<Bits>(values);
    };
    // The planner gives wider elements as several of these.
    p.a.dtype == DType::i32 ? copy(uint32_t{}) : p.a.dtype == DType::f16 ? copy(uint16_t{}) : copy(uint8_t{});
  }
};

}  // namespace warpgemm
