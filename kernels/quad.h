// Four neighbouring elements: the unit in which kernels without Tensor Cores load and store.
#pragma once

#include "dtype.h"
#include "scheduler.h"

namespace warpgemm {

#ifdef __CUDACC__
constexpr int kMostAlignment = 16;
#else
constexpr int kMostAlignment = 1;  // a processor's vectors start anywhere
#endif

template <class T, int Count>
struct alignas(greater<int>(lesser<int>(Count * sizeof(T), kMostAlignment), alignof(T))) Neighbours {
  T at[Count];
};

template <class T>
using Quad = Neighbours<T, 4>;

// Whether a quad that starts at a multiple of 4 along the contiguous axis is one aligned access.
template <class Element>
WG_INLINE bool holdsQuads(const View& view) {
  return view.alignment >= alignof(Quad<Element>);
}

template <class Sum, class Element>
WG_INLINE Quad<Sum> loadWholeQuad(const Element* source) {
  const Quad<Element> stored = *reinterpret_cast<const Quad<Element>*>(source);
  return {{convert<Sum>(stored.at[0]), convert<Sum>(stored.at[1]), convert<Sum>(stored.at[2]),
           convert<Sum>(stored.at[3])}};
}

// Loads the first `valid` elements, `stride` apart; the rest are zero.
template <class Sum, class Element>
WG_INLINE Quad<Sum> loadPartialQuad(const Element* source, int64_t stride, int valid) {
  Quad<Sum> quad;
  WG_UNROLL
  for (int i = 0; i < 4; ++i) quad.at[i] = i < valid ? convert<Sum>(source[i * stride]) : Sum(0);
  return quad;
}

// Rounds operands as the Tensor Cores do for precision 'tf32'.
template <class Sum>
WG_INLINE void roundIfTf32(bool tf32, Sum* values, int count) {
  if constexpr (std::is_same_v<Sum, float>) {
    if (!tf32) return;
    WG_UNROLL
    for (int i = 0; i < count; ++i) values[i] = roundToTf32(values[i]);
  }
}

// Stores a fragment straight from registers, to any strides.
template <class Fragment>
WG_INLINE void storeFragment(const Params& p, uint32_t batch, int rowEnd, Fragment& sums) {
  constexpr int kRun = Fragment::kRun;
  const View& out = p.out;
  const int64_t offset = batchOffset(p, out, batch) + sums.col(0) * out.colStride;
  const int colsLeft = out.cols - sums.col(0);
  withKernelType<typename Fragment::Sum>(out.dtype, [&](auto element) {
    using Element = decltype(element);
    using Run = Neighbours<Element, kRun>;
    const bool vectors = !out.transposed && out.alignment >= alignof(Run);
    WG_UNROLL
    for (int r = 0; r < Fragment::kRows; ++r) {
      if (sums.row(r) >= rowEnd) continue;
      Element* row = reinterpret_cast<Element*>(out.data) + offset + sums.row(r) * out.rowStride;
      WG_UNROLL
      for (int c = 0; c < Fragment::kCols; c += kRun) {
        Run run;
        WG_UNROLL
        for (int i = 0; i < kRun; ++i)
          run.at[i] = convert<Element>(sums.at(r, lesser(c + i, Fragment::kCols - 1)));
        const int valid = lesser(colsLeft - Fragment::colStep(c), Fragment::kCols);
        if (vectors && valid >= kRun) {
          *reinterpret_cast<Run*>(row + Fragment::colStep(c)) = run;
          continue;
        }
        WG_UNROLL
        for (int i = 0; i < kRun; ++i) {
          if (i < valid) row[(Fragment::colStep(c) + i) * out.colStride] = run.at[i];
        }
      }
    }
  });
}

}  // namespace warpgemm
