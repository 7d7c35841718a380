// The epilogue of every kernel, CPU included: activation(alpha * sum + beta * c + bias).
//
// It works on a fragment: the sums that one thread holds, kRows x kCols of them. A fragment has `at(r, c)`,
// and `row(r)` and `col(c)`, which place them in the output, in runs of up to kRun neighbouring columns.
// Options are run-time values, so each is a pass of its own and costs one branch when it is off.
#pragma once

#include "activations.h"
#include "quad.h"

namespace warpgemm {

// A fragment of runs of `Run` neighbouring rows and columns, the runs `RowStep` and `ColStep` apart.
template <class T, int Rows, int Cols, int Run = 1, int RowStep = 1, int ColStep = 1>
struct GridFragment {
  using Sum = T;
  static constexpr int kRows = Rows, kCols = Cols, kRun = 4;

  Sum values[Rows][Cols];
  int firstRow, firstCol;

  WG_INLINE Sum& at(int r, int c) { return values[r][c]; }
  WG_INLINE int row(int r) const { return firstRow + r / Run * RowStep + r % Run; }
  WG_INLINE int col(int c) const { return firstCol + colStep(c); }
  static WG_INLINE constexpr int colStep(int c) { return c / Run * ColStep + c % Run; }
};

template <class Fragment, class F>
WG_INLINE void transform(Fragment& sums, F f) {
  WG_UNROLL
  for (int r = 0; r < Fragment::kRows; ++r) {
    WG_UNROLL
    for (int c = 0; c < Fragment::kCols; ++c) sums.at(r, c) = f(sums.at(r, c));
  }
}

// Positions beyond the output read its last row or column: they are never stored.
template <class Element, class Fragment>
WG_INLINE void addScaled(Fragment& sums, const View& view, const Element* matrix,
                         typename Fragment::Sum scale) {
  using Sum = typename Fragment::Sum;
  // Counted from the fragment's first column, or the compiler would keep every column's number in a register.
  const int colsLeft = view.cols - 1 - sums.col(0);
  const auto colOffset = [&](int c) { return lesser(Fragment::colStep(c), colsLeft) * view.colStride; };
  matrix += sums.col(0) * view.colStride;
  const auto rowOffset = [&](int r) { return lesser(sums.row(r), view.rows - 1) * view.rowStride; };
  constexpr int kRun = Fragment::kRun, kLastCol = Fragment::kCols - 1;
  using Run = Neighbours<Element, kRun>;
  if constexpr (Fragment::kCols % kRun == 0) {
    if (view.colStride == 1 && view.alignment >= alignof(Run) && Fragment::colStep(kLastCol) <= colsLeft) {
      const auto addRuns = [&](auto sameRows) WG_INLINED {
        WG_UNROLL
        for (int r = 0; r < (sameRows ? 1 : Fragment::kRows); ++r) {
          const Element* first = matrix + rowOffset(r);
          WG_UNROLL
          for (int c = 0; c < Fragment::kCols; c += kRun) {
            const Run run = *reinterpret_cast<const Run*>(first + Fragment::colStep(c));
            WG_UNROLL
            for (int i = 0; i < kRun * (sameRows ? Fragment::kRows : 1); ++i)
              sums.at(r + i / kRun, c + i % kRun) += scale * convert<Sum>(run.at[i % kRun]);
          }
        }
      };
      return withFlags(addRuns, view.rowStride == 0);
    }
  }
  if (view.colStride == 0) {
    WG_UNROLL
    for (int r = 0; r < Fragment::kRows; ++r) {
      const Sum value = convert<Sum>(matrix[rowOffset(r)]);
      WG_UNROLL
      for (int c = 0; c < Fragment::kCols; ++c) sums.at(r, c) += scale * value;
    }
    return;
  }
  if (view.rowStride == 0) {
    WG_UNROLL
    for (int c = 0; c < Fragment::kCols; ++c) {
      const Sum value = convert<Sum>(matrix[colOffset(c)]);
      WG_UNROLL
      for (int r = 0; r < Fragment::kRows; ++r) sums.at(r, c) += scale * value;
    }
    return;
  }
  WG_UNROLL
  for (int c = 0; c < Fragment::kCols; ++c) {
    WG_UNROLL
    for (int r = 0; r < Fragment::kRows; ++r)
      sums.at(r, c) += scale * convert<Sum>(matrix[rowOffset(r) + colOffset(c)]);
  }
}

template <class Fragment>
WG_INLINE void activate(Fragment& sums, Activation activation) {
  using Sum = typename Fragment::Sum;
  if (activation == Activation::relu) {
    transform(sums, [](Sum x) { return relu(x); });
  } else if (activation == Activation::gelu) {
    transform(sums, [](Sum x) { return gelu(x); });
  } else if (activation == Activation::silu) {
    transform(sums, [](Sum x) { return silu(x); });
  } else if (activation == Activation::geluTanh) {
    transform(sums, [](Sum x) { return geluTanh(x); });
  }
}

template <class Fragment>
WG_INLINE void scaleAndAdd(const Params& p, uint32_t batch, Fragment& sums) {
  using Sum = typename Fragment::Sum;
  const Sum alpha = Sum(p.alpha);
  if (alpha != 1) transform(sums, [=](Sum x) { return alpha * x; });
  WG_ROLLED
  for (int term = 0; term < 2; ++term) {
    const View& view = term == 0 ? p.c : p.bias;
    if (!view.data) continue;
    const Sum scale = term == 0 ? Sum(p.beta) : Sum(1);
    const int64_t offset = batchOffset(p, view, batch);
    withKernelType<Sum>(view.dtype, [&](auto element) {
      addScaled(sums, view, reinterpret_cast<const decltype(element)*>(view.data) + offset, scale);
    });
  }
}

template <class Fragment>
WG_INLINE void applyEpilogue(const Params& p, uint32_t batch, Fragment& sums) {
  if (!p.fused) return;
  scaleAndAdd(p, batch, sums);
  activate(sums, p.activation);
}

// The same for a tile that may be blank or, with two halves, gated. The result is left in the first half.
template <class Fragment, int Halves>
WG_INLINE void applyEpilogue(const Params& p, const Tile& tile, Fragment (&halves)[Halves]) {
  Fragment& sums = halves[0];
  applyEpilogue(p, tile.batch, sums);
  if constexpr (Halves == 2) {
    if (p.fused) scaleAndAdd(p, halfOf(p, tile, 1).batch, halves[1]);
    WG_UNROLL
    for (int i = 0; i < Fragment::kRows * Fragment::kCols; ++i)
      sums.at(i / Fragment::kCols, i % Fragment::kCols) *=
          halves[1].at(i / Fragment::kCols, i % Fragment::kCols);
  }
  if (tile.blank) transform(sums, [](auto x) { return decltype(x){0}; });
}

}  // namespace warpgemm
