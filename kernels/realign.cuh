// Sixteen bytes from any address, by way of the two aligned 16-byte words that hold them.
#pragma once

#include "params.h"

namespace warpgemm {

// Bytes `shift` to `shift + 15` of low:high.
WG_DEVICE uint4 shiftBytes(uint4 low, uint4 high, uint32_t shift) {
  uint32_t w[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
  WG_UNROLL
  for (int i = 0; i < 6; ++i) w[i] = shift & 8 ? w[i + 2] : w[i];
  WG_UNROLL
  for (int i = 0; i < 5; ++i) w[i] = shift & 4 ? w[i + 1] : w[i];
  const uint32_t bits = shift * 8;  // the funnel shift takes it modulo 32
  return {__funnelshift_r(w[0], w[1], bits), __funnelshift_r(w[1], w[2], bits),
          __funnelshift_r(w[2], w[3], bits), __funnelshift_r(w[3], w[4], bits)};
}

// Zeroes all but the first `bytes` bytes.
WG_DEVICE uint4 keepBytes(uint4 v, int bytes) {
  const auto mask = [=](int word) { return __funnelshift_lc(~0u, 0, greater(8 * bytes - 32 * word, 0)); };
  return {v.x & mask(0), v.y & mask(1), v.z & mask(2), v.w & mask(3)};
}

// Fetching and shifting are separate so that many loads can be in flight. Only words that hold a wanted byte
// are read, and allocations are whole words, so no load leaves the matrix's storage.
struct UnalignedLoad {
  uint4 low, high;

  WG_DEVICE void fetch(const char* source, int bytes) {
    const int shift = shiftOf(source);
    const uint4* word = reinterpret_cast<const uint4*>(source - shift);
    low = high = uint4{};
    if (bytes > 0) low = word[0];
    if (bytes > 0 && shift + bytes > 16) high = word[1];
  }

  WG_DEVICE uint4 value(uint32_t shift, int bytes) const {
    const uint4 shifted = shiftBytes(low, high, shift);
    return bytes >= 16 ? shifted : keepBytes(shifted, bytes);
  }

  static WG_DEVICE uint32_t shiftOf(const void* address) { return reinterpret_cast<uintptr_t>(address) & 15; }
};

}  // namespace warpgemm
