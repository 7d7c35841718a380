// The epilogue of every kernel, CPU included: activation(alpha * sum + beta * c + bias).
//
// It works on a fragment: the sums that one thread holds, kRows x kCols of them. A fragment has `at(r, c)`,
// and `row(r)` and `col(c)`, which place them in the output, in runs of up to kRun neighbouring columns.
// Options are run-time values, so each is a pass of its own and costs one branch when it is off.
#pragma once

#include "dtype.h"
#include "scheduler.h"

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
  WG_INLINE int col(int c) const { return firstCol + c / Run * ColStep + c % Run; }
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
  const auto colOffset = [&](int c) { return lesser(sums.col(c), view.cols - 1) * view.colStride; };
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
    for (int r = 0; r < Fragment::kRows; ++r) {
      const Element* row = matrix + lesser(sums.row(r), view.rows - 1) * view.rowStride;
      sums.at(r, c) += scale * convert<Sum>(row[colOffset(c)]);
    }
  }
}

// x / (1 + e^-t). The device's fast forms stay within a few units in the last place here.
template <class T>
WG_INLINE T timesSigmoid(T x, T t) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) return x * ptx::reciprocal(1 + __expf(-t));
#endif
  return x / (1 + std::exp(-t));
}

template <class Fragment>
WG_INLINE void activate(Fragment& sums, Activation activation) {
  using Sum = typename Fragment::Sum;
  if (activation == Activation::relu) {
    transform(sums, [](Sum x) { return x < 0 ? Sum(0) : x; });
  } else if (activation == Activation::gelu) {
    transform(sums, [](Sum x) { return Sum(0.5) * x * (1 + std::erf(x * Sum(0.70710678118654752))); });
  } else if (activation == Activation::silu) {
    transform(sums, [](Sum x) { return timesSigmoid(x, x); });
  } else if (activation == Activation::geluTanh) {
    // (1 + tanh u) / 2 is the sigmoid of 2u.
    constexpr double kLinear = 1.5957691216057308, kCubic = kLinear * 0.044715;
    transform(sums, [](Sum x) { return timesSigmoid(x, x * (Sum(kLinear) + Sum(kCubic) * x * x)); });
  }
}

template <class Fragment>
WG_INLINE void applyEpilogue(const Params& p, uint32_t batch, Fragment& sums) {
  using Sum = typename Fragment::Sum;
  if (!p.fused) return;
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
  activate(sums, p.activation);
}

}  // namespace warpgemm
