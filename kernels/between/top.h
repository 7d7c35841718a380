// The largest elements of each tile of `a`, in order: their values to `out`, and their columns to `c`.
//
// A team gathers what beats its threshold into a buffer. When that overflows, the team sorts it, keeps the
// best and raises the threshold to the last of them, so nearly every later element costs one comparison. The
// results of a row's tiles are the row of the next launch, where `b` gives their first columns.
#pragma once

#include <limits>

#include "between/share.h"

namespace warpgemm {

// Sorts by value, with NaN highest, and then by falling column. No element has the key 0.
template <class Sum>
struct Ranking {
  using Bits = std::conditional_t<sizeof(Sum) == 4, uint32_t, uint64_t>;
  using Key = std::conditional_t<sizeof(Sum) == 4, uint64_t, unsigned __int128>;
  static constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);

  static WG_INLINE Key keyOf(Sum value, uint32_t col) {
    const Bits bits = bitCast<Bits>(value + Sum(0));  // -0 ties with 0
    return Key{value != value ? ~Bits{0} : bits & kSign ? ~bits : bits | kSign} << 32 | ~col;
  }

  static WG_INLINE Sum valueOf(Key key) {
    const Bits bits = Bits(key >> 32);
    return key ? bitCast<Sum>(bits & kSign ? bits ^ kSign : ~bits) : -std::numeric_limits<Sum>::infinity();
  }

  static WG_INLINE uint32_t colOf(Key key) { return ~uint32_t(key); }
};

template <class Sum>
WG_INLINE void storeRanked(const Params& p, const Tile& tile, int place, Sum value, uint32_t col) {
  elementOfRow<uint32_t>(p, p.c, tile, place) = col;
  withKernelType<Sum>(p.out.dtype, [&](auto element) {
    using Element = decltype(element);
    elementOfRow<Element>(p, p.out, tile, place) = convert<Element>(value);
  });
}

template <class Sum, class Own>
struct Top {
  static constexpr int kCount = Own::kCount;
  using Rank = Ranking<Sum>;
  using Key = typename Rank::Key;

  template <class Team>
  static WG_INLINE void run(const Params& p, const Tile& tile, const Team& team) {
    const uint32_t keeps = p.pass.keeps, room = p.pass.room;
    const int chunk = p.team * kCount, end = Own::endOf(p, tile);
    Key* const keys = team.template buffer<Key>(room);
    uint32_t used = 0;
    Key threshold = 0;

    WG_ROLLED
    for (int start = tile.col; start < end; start += chunk) {
      const Own share(p, tile, start, team.member);
      Sum values[kCount];
      share.load(values);
      const bool last = end - start <= chunk;
      uint32_t waiting = uint32_t((uint64_t{1} << share.count()) - 1);
      if (start == tile.col && keeps < p.team)
        threshold = firstThreshold(p, share, values, keys, keeps, team);
      for (;;) {
        waiting &= atLeast(values, Rank::valueOf(threshold), start <= int64_t{Rank::colOf(threshold)});
        uint32_t wanted;
        uint32_t slot = used + team.scan(countOnes(waiting), wanted);
        if (waiting) {
          WG_UNROLL
          for (int i = 0; i < kCount; ++i) {
            if (!(waiting >> i & 1) || slot >= room) continue;
            keys[slot++] = Rank::keyOf(values[i], share.col(i));
            waiting ^= 1u << i;
          }
        }
        const bool overflows = used + wanted > room;
        used = lesser(used + wanted, room);
        if (!overflows && !last) break;
        team.sortFalling(keys, used, keeps);
        used = keeps, threshold = keys[keeps - 1];
        if (!overflows) break;
      }
    }

    const int first = tile.col / p.schedule.tileN * keeps;
    for (uint32_t i = team.member; i < keeps; i += p.team) {
      const uint32_t col = Rank::colOf(keys[i]);
      storeRanked(p, tile, first + i, Rank::valueOf(keys[i]),
                  p.b.data && keys[i] ? elementOfRow<uint32_t>(p, p.b, tile, col) : col);
    }
  }

 private:
  // At least `keeps` elements reach the largest of the member who comes in that place, and few more do.
  template <class Team>
  static WG_INLINE Key firstThreshold(const Params& p, const Own& share, const Sum (&values)[kCount],
                                      Key* keys, uint32_t keeps, const Team& team) {
    Sum largest = -std::numeric_limits<Sum>::infinity();
    WG_UNROLL
    for (int i = 0; i < kCount; ++i) largest = share.has(i) && values[i] > largest ? values[i] : largest;
    keys[team.member] = Rank::keyOf(largest, ~0u);
    team.sortFalling(keys, p.team, keeps);
    return keys[keeps - 1];
  }

  // A bit for each value that may rank above `least`. One that equals it does only if `tiesMayWin`.
  static WG_INLINE uint32_t atLeast(const Sum (&values)[kCount], Sum least, bool tiesMayWin) {
    uint32_t bits = 0;
    const auto compare = [&](auto beats) WG_INLINED {
      WG_UNROLL
      for (int i = 0; i < kCount; ++i) bits |= beats(values[i]) ? 1u << i : 0;
    };
    if (least != least)
      compare([&](Sum x) { return tiesMayWin && x != x; });
    else if (tiesMayWin)
      compare([&](Sum x) { return !(x < least); });
    else
      compare([&](Sum x) { return !(x <= least); });
    return bits;
  }

  static WG_INLINE uint32_t countOnes(uint32_t bits) {
#ifdef __CUDA_ARCH__
    return __popc(bits);
#else
    return __builtin_popcount(bits);
#endif
  }
};

}  // namespace warpgemm
