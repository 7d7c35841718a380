// The row-reduction skeleton. Each thread folds its shares into the operation's State, the team merges those
// in a fixed order, and the operation then turns the shares into results. A row that fits one chunk is read
// once. One that is cut into several tiles passes their states through `c`, from the launch that `measures`
// to the one that `applies`.
#pragma once

#include "between/share.h"

namespace warpgemm {

// Of f(i) for each element of a share, in four independent chains.
template <int Count, class F>
WG_INLINE auto sumOver(F f) {
  decltype(f(0)) sums[4] = {f(0), f(1), f(2), f(3)};
  WG_UNROLL
  for (int i = 4; i < Count; ++i) sums[i % 4] += f(i);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// For a `y` from 1 to 2^31, to within two units in the last place.
template <class Sum>
WG_INLINE Sum ratio(Sum x, Sum y) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<Sum, float>) return x * ptx::reciprocal(y);
#endif
  return x / y;
}

template <class Op>
struct Rows {
  using Sum = typename Op::Sum;
  using State = typename Op::State;
  using Own = typename Op::Own;

  template <class Team>
  static WG_INLINE void run(const Params& p, const Tile& tile, const Team& team) {
    const int chunk = p.team * Own::kCount, end = Own::endOf(p, tile);
    const int last = tile.col + (Own::kOneChunk ? 0 : greater(end - tile.col - 1, 0) & -chunk);
    const bool measures = Own::kOneChunk || p.pass.measures, applies = Own::kOneChunk || p.pass.applies;
    const auto passed = [&](int number) -> State& {
      return reinterpret_cast<State*>(&elementOfRow<Sum>(p, p.c, tile, 0))[number];
    };

    // Forwards to measure, then backwards to apply, starting with the chunk that is still in registers.
    State state = Op::empty();
    bool applying = !measures, merged = false;
    WG_ROLLED
    for (int start = applying ? last : tile.col; start >= tile.col; start += applying ? -chunk : chunk) {
      const Own share(p, tile, start, team.member);
      Sum values[Own::kCount];
      const State own = Op::measure(p, tile, share, values);
      if (!applying) state = start == tile.col ? own : Op::merge(state, own);
      applying |= Own::kOneChunk || start == last;
      if (!applying) continue;

      if (!merged) {
        for (uint32_t i = team.member; !measures && i < p.schedule.tileCols; i += p.team)
          state = Op::merge(state, passed(i));
        state = team.merge(state, [](State x, State y) { return Op::merge(x, y); });
        merged = true;
      }
      if constexpr (!Op::kApplies) {
        if (team.member == 0) Op::finish(p, tile, state);
        return;
      } else if (applies) {
        Op::apply(p, share, state, own, values);
        share.store(values);
        if constexpr (Own::kOneChunk) return;
      } else {
        if (team.member == 0) passed(tile.col / p.schedule.tileN) = state;
        return;
      }
    }
  }
};

// Of each tile, to its own column of `out`.
template <class T, class S>
struct Total {
  using Sum = T;
  using State = Sum;
  using Own = S;
  static constexpr bool kApplies = false;

  static WG_INLINE State empty() { return 0; }
  static WG_INLINE State merge(State x, State y) { return x + y; }

  static WG_INLINE State measure(const Params&, const Tile&, const Own& share, Sum (&values)[Own::kCount]) {
    share.load(values);
    return sumOver<Own::kCount>([&](int i) { return values[i]; });
  }

  static WG_INLINE void finish(const Params& p, const Tile& tile, State total) {
    withKernelType<Sum>(p.out.dtype, [&](auto element) {
      using Element = decltype(element);
      elementOfRow<Element>(p, p.out, tile, tile.col / p.schedule.tileN) = convert<Element>(total);
    });
  }
};

}  // namespace warpgemm
