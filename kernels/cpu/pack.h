// Packing: from an operand of any strides and kernel type to the panels that a micro-kernel reads in order.
#pragma once

#include "dtype.h"
#include "patches.h"
#include "scheduler.h"

namespace warpgemm::cpu {

// Writes panels of [depth][Width], one after the other, that cover `extent` of the free axis from `offset`.
// The last panel is padded with zeros.
template <int Width, class Sum>
WG_INLINE void packPanels(const Operand& operand, int64_t offset, int extent, int depth,
                          Sum* __restrict panels) {
  const int64_t freeStride = operand.freeStride, kStride = operand.kStride;
  withKernelType<Sum>(operand.view.dtype, [&](auto element) WG_INLINED {
    using Element = decltype(element);
    const Element* source = reinterpret_cast<const Element*>(operand.view.data) + offset;
    for (int start = 0; start < extent;
         start += Width, source += Width * freeStride, panels += Width * depth) {
      const int width = lesser(Width, extent - start);
      if (width < Width) memset(panels, 0, sizeof(Sum) * Width * depth);
      if (width == Width && freeStride == 1) {
        for (int k = 0; k < depth; ++k) {
          for (int i = 0; i < Width; ++i) panels[k * Width + i] = convert<Sum>(source[k * kStride + i]);
        }
        continue;
      }
      // A cache line of K at a time, so that the transposing stores stay within L1.
      for (int first = 0; first < depth; first += 16) {
        const int end = lesser(first + 16, depth);
        for (int i = 0; i < width; ++i) {
          for (int k = first; k < end; ++k)
            panels[k * Width + i] = convert<Sum>(source[i * freeStride + k * kStride]);
        }
      }
    }
  });
}

// Writes `extent` rows of a K-major operand, `Pitch` apart, and zeros up to a multiple of `Width` rows.
template <int Width, int Pitch, class Sum>
WG_INLINE void packRows(const Operand& operand, int64_t offset, int extent, int depth, Sum* __restrict rows) {
  withKernelType<Sum>(operand.view.dtype, [&](auto element) WG_INLINED {
    const auto* source = reinterpret_cast<const decltype(element)*>(operand.view.data) + offset;
    for (int row = 0; row < extent; ++row, source += operand.freeStride, rows += Pitch) {
      for (int k = 0; k < depth; ++k) rows[k] = convert<Sum>(source[k]);
    }
  });
  for (int row = extent; row % Width; ++row, rows += Pitch) memset(rows, 0, sizeof(Sum) * depth);
}

// The same for the windows of a convolution, from row `first` and from `k` on.
template <int Width, int Pitch, class Sum>
WG_INLINE void packPatches(const Params& p, int first, int extent, int k, int depth, Sum* __restrict rows) {
  withKernelType<Sum>(p.a.dtype, [&](auto element) WG_INLINED {
    for (int row = 0; row < ceilDiv(extent, Width) * Width; ++row, rows += Pitch) {
      const Corner corner = Corner::of(p.patches, first + row);
      for (int done = 0; done < depth;) {
        const Tap tap = Tap::of(p.patches, k + done);
        const int run = lesser(p.patches.depth - tap.channel, depth - done);
        const auto* source = elementAt<decltype(element)>(p, corner, tap);
        for (int i = 0; i < run; ++i) rows[done + i] = source ? convert<Sum>(source[i]) : 0;
        done += run;
      }
    }
  });
}

}  // namespace warpgemm::cpu
