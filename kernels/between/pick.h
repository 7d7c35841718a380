// What top.h gives, for a few elements of a row that is one chunk, where sorting would cost far more: a
// team within one warp takes out its largest element, again and again.
#pragma once

#include "between/top.h"

namespace warpgemm {

template <class Sum, class Own>
struct Pick {
  static constexpr int kCount = Own::kCount;
  using Rank = Ranking<Sum>;
  using Key = typename Rank::Key;
  using Bits = typename Rank::Bits;

  template <class Team>
  static WG_INLINE void run(const Params& p, const Tile& tile, const Team& team) {
    const Own share(p, tile, 0, team.member);
    Sum values[kCount];
    share.load(values);
    Bits ranks[kCount];
    WG_UNROLL
    for (int i = 0; i < kCount; ++i) ranks[i] = share.has(i) ? Bits(Rank::keyOf(values[i], 0) >> 32) : 0;

    WG_ROLLED
    for (uint32_t place = 0; place < p.pass.keeps; ++place) {
      Bits highest = ranks[0];
      int best = 0;
      WG_UNROLL
      for (int i = 1; i < kCount; ++i) {
        if (ranks[i] > highest) highest = ranks[i], best = i;
      }
      const Key own = Key{highest} << 32 | ~uint32_t(share.col(best));
      const Key key = team.merge(own, [](Key x, Key y) { return greater(x, y); });
      if (key != own) continue;
      storeRanked(p, tile, place, Rank::valueOf(key), Rank::colOf(key));
      WG_UNROLL
      for (int i = 0; i < kCount; ++i) ranks[i] = i == best ? 0 : ranks[i];
    }
  }
};

}  // namespace warpgemm
