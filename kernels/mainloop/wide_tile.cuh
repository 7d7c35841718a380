// A stage of one 32- or 64-bit operand in shared memory, and the values that a lane reads from it.
//
// It is made of lines of 128 bytes, whose 16-byte words are swizzled. A K-major line is all that the stage has of
// one row of `a` or column of `b`. MN-major lines form squares, each as many lines deep as a line is long.
#pragma once

#include "ptx/shared.cuh"
#include "store/strips.cuh"

namespace warpgemm {

// `AsTma` is TMA's swizzle. The other suits lanes that read K in pairs, in both major orders.
template <class T, bool KMajor, bool AsTma>
struct WideTile {
  using Element = T;
  static constexpr bool kKMajor = KMajor;
  static constexpr int kDepth = 128 / sizeof(T), kPerLane = kDepth / 4;

  static WG_INLINE constexpr uint32_t lineOffset(uint32_t line, uint32_t byte) {
    const uint32_t swizzle = AsTma || !KMajor ? line % 8 : line % 2 * 4 + (line & 2) + line / 4 % 2;
    return line * 128 + (byte ^ swizzle * 16);
  }

  static WG_INLINE constexpr uint32_t offset(uint32_t free, uint32_t k) {
    return KMajor ? lineOffset(free, k * sizeof(T)) : lineOffset(free / kDepth * kDepth + k, free % kDepth * sizeof(T));
  }

  // From the address of one element to that of another, whose position differs only in bits that were zero.
  static WG_DEVICE uint32_t moved(uint32_t address, int free, int k) {
    return (address ^ offset(free, k) % 128) + offset(free, k) / 128 * 128;
  }

  // The four lanes of a row take K in turns, `Run` values at a time.
  template <int Run>
  static WG_INLINE constexpr int kOf(int lane, int i) { return (i / Run * 4 + lane) * Run + i % Run; }

  // Where this lane starts to read, for a warp whose rows or columns start at `first`.
  template <int Run>
  static WG_DEVICE uint32_t laneOffset(int first) { return offset(first + laneIndex() / 4, kOf<Run>(laneIndex() % 4, 0)); }

  // Reads `Count` values, as lane 0 would take them, from `free` places beyond `address`.
  template <int Run, int Count>
  static WG_DEVICE void read(T (&values)[Count], uint32_t address, int free) {
    constexpr int kTogether = KMajor ? lesser<int>(Run, 16 / sizeof(T)) : 1;
    WG_UNROLL
    for (int i = 0; i < Count; i += kTogether) {
      const auto loaded = ptx::loadShared<kTogether * sizeof(T)>(moved(address, free, kOf<Run>(0, i)));
      memcpy(&values[i], &loaded, sizeof loaded);
    }
  }
};

}  // namespace warpgemm
