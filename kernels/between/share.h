// The operations between products give a team of threads a tile: a stretch of one row. This is one thread's
// share of a chunk of that stretch, which it holds in registers.
#pragma once

#include "quad.h"

namespace warpgemm {

// `Count` elements, in groups. Neighbouring threads take neighbouring groups or, unless the pass has `quads`,
// neighbouring elements.
//
// Fixed costs would be most of a thread's work, so entries with a `Whole` size of group leave the checks to
// the planner: a tile is one chunk, and the rows of every view are whole, aligned groups. Those of eight are
// for an `a` and a result of 16 bits.
template <int Count, int Whole = 0>
class Share {
  static constexpr int kGroup = Whole ? Whole : 4;
  template <class Element>
  using Group = Neighbours<Element, kGroup>;
  template <class Element>
  using Words = Neighbours<uint32_t, sizeof(Group<Element>) / 4>;

 public:
  static constexpr int kCount = Count;
  static constexpr bool kOneChunk = Whole;

  // Of the chunk that starts at column `start`.
  WG_INLINE Share(const Params& p, const Tile& tile, int start, int member)
      : p_(p),
        tile_(tile),
        first_(start + member * (grouped() ? kGroup : 1)),
        step_(grouped() ? 1 : p.team),
        count_(reachOf(endOf(p, tile))) {}

  static WG_INLINE int endOf(const Params& p, const Tile& tile) {
    return tile.col + lesser(p.a.cols - tile.col, p.schedule.tileN);
  }

  WG_INLINE int col(int i) const { return first_ + i / kGroup * kGroup * p_.team + i % kGroup * step_; }

  // How many of the elements, which are the first ones, lie within the tile, and also before column `end`.
  WG_INLINE int count() const { return count_; }
  WG_INLINE int countBefore(int end) const { return lesser(reachOf(end), count_); }
  WG_INLINE bool has(int i) const { return (Whole ? i / kGroup * kGroup : i) < count_; }

  // Calls use(i, element), with `Some` elements on their way at a time. Those beyond the tile are zero.
  template <class Element, int Some = Count, class Use>
  WG_INLINE void read(const View& view, int row, Use use) const {
    Element* source = at<Element>(view, row);
    if (holdsGroups<Element>(view)) {
      WG_UNROLL
      for (int from = 0; from < Count; from += Some) {
        // As narrow elements, nvcc would zero and select each one on its own.
        Words<Element> groups[Some / kGroup] = {};
        WG_UNROLL
        for (int i = 0; i < Some; i += kGroup) {
          if (has(from + i)) groups[i / kGroup] = wordsAt(groupAt(source, from + i));
        }
        WG_UNROLL
        for (int i = 0; i < Some; ++i) use(from + i, elementOf<Element>(groups[i / kGroup], i % kGroup));
      }
    } else {
      WG_UNROLL
      for (int from = 0; from < Count; from += Some) {
        Element elements[Some] = {};
        WG_UNROLL
        for (int i = 0; i < Some; source += strideAfter(view, i++)) {
          if (has(from + i)) elements[i] = *source;
        }
        WG_UNROLL
        for (int i = 0; i < Some; ++i) use(from + i, elements[i]);
      }
    }
  }

  // The same from the tile's row, for any type that kernels read, while other values fill the registers.
  template <class Sum, class Use>
  WG_INLINE void loadTerms(const View& view, Use use) const {
    withKernelType<Sum>(view.dtype, [&](auto element) WG_INLINED {
      read<decltype(element), lesser(Count, 16)>(view, tile_.row,
                                                 [&](int i, auto stored) { use(i, convert<Sum>(stored)); });
    });
  }

  // Of `a`.
  template <class Sum>
  WG_INLINE void load(Sum (&values)[Count]) const {
    withOwnType<Sum>(p_.a.dtype, [&](auto element) WG_INLINED {
      read<decltype(element)>(p_.a, tile_.row, [&](int i, auto stored) { values[i] = convert<Sum>(stored); });
    });
  }

  // To the tile's row of `out`.
  template <class Element, class Value>
  WG_INLINE void write(const Value (&values)[Count]) const {
    Element* target = at<Element>(p_.out, tile_.row);
    if (holdsGroups<Element>(p_.out)) {
      WG_UNROLL
      for (int i = 0; i < Count; i += kGroup) {
        const Group<Element> group = groupOf<Element>(values + i);
        if (has(i)) *groupAt(target, i) = group;
      }
      return;
    }
    WG_UNROLL
    for (int i = 0; i < Count; target += strideAfter(p_.out, i++)) {
      if (has(i)) *target = convert<Element>(values[i]);
    }
  }

  template <class Sum>
  WG_INLINE void store(const Sum (&values)[Count]) const {
    withOwnType<Sum>(p_.out.dtype, [&](auto element) WG_INLINED { write<decltype(element)>(values); });
  }

 private:
  template <class Sum, class F>
  static WG_INLINE void withOwnType(DType dtype, F f) {
    if constexpr (Whole == 8)
      dtype == DType::bf16 ? f(Bf16{}) : f(F16{});
    else
      withKernelType<Sum>(dtype, f);
  }

  template <class Element>
  WG_INLINE Group<Element>* groupAt(Element* first, int i) const {
    return reinterpret_cast<Group<Element>*>(reinterpret_cast<char*>(first) +
                                             uint64_t{p_.team} * uint32_t(i * sizeof(Element)));
  }

  template <class Element>
  static WG_INLINE Words<Element> wordsAt(const Group<Element>* group) {
#ifdef __CUDA_ARCH__
    return *reinterpret_cast<const Words<Element>*>(group);
#else
    return bitCast<Words<Element>>(*group);
#endif
  }

  template <class Element>
  static WG_INLINE Element elementOf(const Words<Element>& words, int i) {
    if constexpr (std::is_same_v<Element, Bf16>)
      return {uint16_t(words.at[i / 2] >> i % 2 * 16)};  // so that one instruction widens it
    else
      return bitCast<Group<Element>>(words).at[i];
  }

  template <class Element, class Value>
  static WG_INLINE Group<Element> groupOf(const Value* values) {
    Group<Element> group;
    WG_UNROLL
    for (int i = 0; i < kGroup; ++i) group.at[i] = convert<Element>(values[i]);
#if __CUDA_ARCH__ >= 800
    // One instruction narrows two.
    if constexpr (std::is_class_v<Element>) {
      Words<Element> pairs;
      WG_UNROLL
      for (int i = 0; i < kGroup; i += 2)
        pairs.at[i / 2] = std::is_same_v<Element, F16> ? ptx::packF16(values[i], values[i + 1])
                                                       : ptx::packBf16(values[i], values[i + 1]);
      group = bitCast<Group<Element>>(pairs);
    }
#endif
    return group;
  }

  static WG_INLINE uint32_t countTrailingZeros(uint32_t value) {
#ifdef __CUDA_ARCH__
    return __ffs(value) - 1;
#else
    return __builtin_ctz(value);
#endif
  }

  WG_INLINE bool grouped() const { return Whole || p_.pass.quads; }

  WG_INLINE int reachOf(int end) const {
    const uint32_t left = greater(end - first_, 0), teamBits = countTrailingZeros(p_.team);
    if (!grouped()) return lesser<uint32_t>((left + p_.team - 1) >> teamBits, Count);
    const uint32_t begun = lesser<uint32_t>(left & (kGroup * p_.team - 1), kGroup);
    return lesser<uint32_t>((left / kGroup >> teamBits) * kGroup + begun, Count);
  }

  WG_INLINE int64_t strideAfter(const View& view, int i) const {
    return (i % 4 < 3 ? step_ : int(4 * p_.team) - 3 * step_) * view.colStride;
  }

  template <class Element>
  WG_INLINE Element* at(const View& view, int row) const {
    return matrixAt<Element>(p_, view, tile_.batch) + row * view.rowStride +
           first_ * (Whole ? 1 : view.colStride);
  }

  template <class Element>
  WG_INLINE bool holdsGroups(const View& view) const {
    return Whole || (p_.pass.quads && count_ % 4 == 0 && view.colStride == 1 && holdsQuads<Element>(view));
  }

  const Params& p_;
  const Tile& tile_;
  const int first_, step_, count_;
};

// The element of `view` at the tile's row and batch, and at `col`.
template <class Element>
WG_INLINE Element& elementOfRow(const Params& p, const View& view, const Tile& tile, int col) {
  return matrixAt<Element>(p, view, tile.batch)[tile.row * view.rowStride + col * view.colStride];
}

}  // namespace warpgemm
