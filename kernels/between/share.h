// The operations between products give a team of threads a tile: a stretch of one row. This is one thread's
// share of a chunk of that stretch, which it holds in registers.
#pragma once

#include "quad.h"

namespace warpgemm {

// `Count` elements, in groups of four. Neighbouring threads take neighbouring groups or, unless the pass has
// `quads`, neighbouring elements.
template <int Count>
class Share {
 public:
  // Of the chunk that starts at column `start`.
  WG_INLINE Share(const Params& p, const Tile& tile, int start, int member)
      : p_(p),
        tile_(tile),
        first_(start + member * (p.pass.quads ? 4 : 1)),
        step_(p.pass.quads ? 1 : p.team),
        left_(endOf(p, tile) - first_) {}

  static WG_INLINE int endOf(const Params& p, const Tile& tile) {
    return tile.col + lesser(p.a.cols - tile.col, p.schedule.tileN);
  }

  WG_INLINE int col(int i) const { return first_ + along(i); }

  // How many of the elements, which are the first ones, lie before column `end`.
  WG_INLINE int countBefore(int end) const {
    const uint32_t left = greater(lesser(end - first_, left_), 0), teamBits = countTrailingZeros(p_.team);
    if (!p_.pass.quads) return lesser<uint32_t>((left + p_.team - 1) >> teamBits, Count);
    return lesser<uint32_t>((left >> (teamBits + 2)) * 4 + lesser(left & (4 * p_.team - 1), 4u), Count);
  }
  WG_INLINE int count() const { return countBefore(first_ + left_); }

  // Calls use(i, element) for `Some` elements from number `from` on. Those beyond the tile are zero.
  template <class Element, int Some = Count, class Use>
  WG_INLINE void read(const View& view, int row, int from, Use use) const {
    const Element* source = at<Element>(view, row, from);
    const int count = this->count();
    if (holdsWholeQuads<Element>(view, count)) {
      Quad<Element> quads[Some / 4] = {};
      WG_UNROLL
      for (int i = 0; i < Some; i += 4) {
        if (from + i < count) quads[i / 4] = *reinterpret_cast<const Quad<Element>*>(source + i * p_.team);
      }
      WG_UNROLL
      for (int i = 0; i < Some; ++i) use(from + i, quads[i / 4].at[i % 4]);
      return;
    }
    Element elements[Some] = {};
    WG_UNROLL
    for (int i = 0; i < Some; source += strideAfter(view, i++)) {
      if (from + i < count) elements[i] = *source;
    }
    WG_UNROLL
    for (int i = 0; i < Some; ++i) use(from + i, elements[i]);
  }

  // The same from the tile's row, for any type that kernels read.
  template <class Sum, int Some = Count, class Use>
  WG_INLINE void load(const View& view, int from, Use use) const {
    Sum values[Some];
    withKernelType<Sum>(view.dtype, [&](auto element) WG_INLINED {
      read<decltype(element), Some>(view, tile_.row, from,
                                    [&](int i, auto stored) { values[i - from] = convert<Sum>(stored); });
    });
    WG_UNROLL
    for (int i = 0; i < Some; ++i) use(from + i, values[i]);
  }

  // Of `a`.
  template <class Sum>
  WG_INLINE void load(Sum (&values)[Count]) const {
    load<Sum>(p_.a, 0, [&](int i, Sum value) { values[i] = value; });
  }

  // To the tile's row of `out`.
  template <class Element, class Value>
  WG_INLINE void write(const Value (&values)[Count]) const {
    Element* target = at<Element>(p_.out, tile_.row, 0);
    const int count = this->count();
    if (holdsWholeQuads<Element>(p_.out, count)) {
      WG_UNROLL
      for (int i = 0; i < Count; i += 4) {
        const Quad<Element> quad{{convert<Element>(values[i]), convert<Element>(values[i + 1]),
                                  convert<Element>(values[i + 2]), convert<Element>(values[i + 3])}};
        if (i < count) *reinterpret_cast<Quad<Element>*>(target + i * p_.team) = quad;
      }
      return;
    }
    WG_UNROLL
    for (int i = 0; i < Count; target += strideAfter(p_.out, i++)) {
      if (i < count) *target = convert<Element>(values[i]);
    }
  }

  template <class Sum>
  WG_INLINE void store(const Sum (&values)[Count]) const {
    withKernelType<Sum>(p_.out.dtype, [&](auto element) WG_INLINED { write<decltype(element)>(values); });
  }

 private:
  static WG_INLINE uint32_t countTrailingZeros(uint32_t value) {
#ifdef __CUDA_ARCH__
    return __ffs(value) - 1;
#else
    return __builtin_ctz(value);
#endif
  }

  WG_INLINE int along(int i) const { return i / 4 * 4 * p_.team + i % 4 * step_; }
  WG_INLINE int64_t strideAfter(const View& view, int i) const {
    return (i % 4 < 3 ? step_ : int(4 * p_.team) - 3 * step_) * view.colStride;
  }

  template <class Element>
  WG_INLINE Element* at(const View& view, int row, int i) const {
    return matrixAt<Element>(p_, view, tile_.batch) + row * view.rowStride + col(i) * view.colStride;
  }

  template <class Element>
  WG_INLINE bool holdsWholeQuads(const View& view, int count) const {
    return p_.pass.quads && count % 4 == 0 && view.colStride == 1 && holdsQuads<Element>(view);
  }

  const Params& p_;
  const Tile& tile_;
  const int first_, step_, left_;
};

// The element of `view` at the tile's row and batch, and at `col`.
template <class Element>
WG_INLINE Element& elementOfRow(const Params& p, const View& view, const Tile& tile, int col) {
  return matrixAt<Element>(p, view, tile.batch)[tile.row * view.rowStride + col * view.colStride];
}

}  // namespace warpgemm
