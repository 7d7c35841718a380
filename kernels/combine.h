// Row r of `out` is the sum of the rows of `a` that row r of `rows` names, in that order, each times its
// weight in `b`. status.h reports the indices that are skipped as out of range.
#pragma once

#include "epilogue.h"
#include "quad.h"

namespace warpgemm {

template <class Sum>
WG_INLINE void combineQuad(const Params& p, int row, int col) {
  const uint32_t* indices = reinterpret_cast<const uint32_t*>(p.rows.data) + row * p.rows.rowStride;
  const Sum* weights = reinterpret_cast<const Sum*>(p.b.data) + row * p.b.rowStride;
  GridFragment<Sum, 1, 4> sums{{}, row, col};
  withKernelType<Sum>(p.a.dtype, [&](auto element) {
    using Element = decltype(element);
    const bool whole = !p.a.transposed && holdsQuads<Element>(p.a) && col + 4 <= p.a.cols;
    for (int i = 0; i < p.rows.cols; ++i) {
      if (indices[i] >= uint32_t(p.a.rows)) continue;
      const Element* source =
          reinterpret_cast<const Element*>(p.a.data) + indices[i] * p.a.rowStride + col * p.a.colStride;
      const Quad<Sum> quad =
          whole ? loadWholeQuad<Sum>(source) : loadPartialQuad<Sum>(source, p.a.colStride, p.a.cols - col);
      const Sum weight = weights[i * p.b.colStride];
      WG_UNROLL
      for (int c = 0; c < 4; ++c) sums.at(0, c) += weight * quad.at[c];
    }
  });
  storeFragment(p, 0, p.out.rows, sums);
}

WG_INLINE void combineTile(const Params& p, uint32_t index) {
  const Tile tile = locateTile(p.schedule, index, 1, 4);
  p.a.dtype == DType::f64 ? combineQuad<double>(p, tile.row, tile.col)
                          : combineQuad<float>(p, tile.row, tile.col);
}

}  // namespace warpgemm
