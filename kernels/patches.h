// A convolution as a product. A row of `a` is the window of one pixel of the output, and K runs over the
// window's taps and then their channels. That matrix is never stored: loaders find each element in the
// images.
#pragma once

#include "params.h"

namespace warpgemm {

// The first corner of a window, which may lie in the padding.
struct Corner {
  int image, y, x;

  static WG_INLINE Corner of(const Patches& g, uint32_t row) {
    const int x = g.across.places.peel(row), y = g.down.places.peel(row);
    return {int(row), y * g.down.stride - g.down.padding, x * g.across.stride - g.across.padding};
  }
};

// A place in every window.
struct Tap {
  int y, x, channel;
  bool real;  // is neither beyond K nor a channel that only pads

  static WG_INLINE Tap of(const Patches& g, uint32_t k) {
    const int channel = g.tapDepth.peel(k), x = g.across.taps.peel(k);
    return {int(k * g.down.dilation), x * g.across.dilation, channel,
            k < g.down.taps.value && channel < g.depth};
  }
};

// Null where the element is zero.
template <class Element>
WG_INLINE const Element* elementAt(const Params& p, Corner corner, Tap tap) {
  const Patches& g = p.patches;
  const uint32_t y = uint32_t(corner.y) + tap.y, x = uint32_t(corner.x) + tap.x;
  const bool inside =
      tap.real && corner.image < g.images && y < uint32_t(g.down.extent) && x < uint32_t(g.across.extent);
  const uint32_t pixel = (uint32_t(corner.image) * g.down.extent + y) * g.across.extent + x;
  return inside ? reinterpret_cast<const Element*>(p.a.data) +
                      (uint64_t{pixel} * uint32_t(g.depth) + tap.channel)
                : nullptr;
}

}  // namespace warpgemm
