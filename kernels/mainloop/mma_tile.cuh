// One operand of the mma.sync family in shared memory, and the fragments read from it. A tile is `Extent` (M
// or N) by `Depth` (K) 16-bit elements, kept in the operand's own major order as rows of 16-byte words.
#pragma once

#include "ptx/mma.cuh"
#include "ptx/shared.cuh"
#include "scheduler.h"
#include "store/strips.cuh"

namespace warpgemm {

template <int Extent, int Depth, bool KMajor, bool IsA>
struct MmaTileShape {
  static constexpr bool kKMajor = KMajor;
  static constexpr int kDepth = Depth, kRows = KMajor ? Extent : Depth,
                       kWords = (KMajor ? Depth : Extent) / 8;

  // A fragment is four 8x8 squares, in the order that mma wants: the free axis first for A, K first for B.
  static WG_DEVICE int freeOf(int square) { return (IsA ? square % 2 : square / 2) * 8; }
  static WG_DEVICE int kOf(int square) { return (IsA ? square / 2 : square % 2) * 8; }
};

// For rows that start on 16 bytes. The swizzle spreads any 8 neighbouring rows over all banks, for ldmatrix.
template <class Shape>
struct SwizzledTile : Shape {
  static constexpr bool kShifted = false;
  uint32_t lane;

  // `first` is where the warp's part of the tile starts on the free axis.
  WG_DEVICE SwizzledTile(int first, uint32_t) {
    const int square = laneIndex() / 8, line = laneIndex() % 8, free = first + Shape::freeOf(square),
              k = Shape::kOf(square);
    lane = Shape::kKMajor ? offset(free + line, k / 8) : offset(k + line, free / 8);
  }

  static WG_DEVICE uint32_t offset(int row, int word) {
    constexpr int kPeriod = lesser(Shape::kWords, 8);
    return (row * Shape::kWords + (word ^ row / (8 / kPeriod) % kPeriod)) * 16;
  }

  // The 16x16 block `block` places along the free axis and `step` along K.
  WG_DEVICE void loadFragment(uint32_t (&fragment)[4], uint32_t tile, int block, int step) const {
    const int down = Shape::kKMajor ? block : step, across = Shape::kKMajor ? step : block;
    ptx::loadMatrices<!Shape::kKMajor>(fragment, tile + (lane ^ across * 32) + offset(down * 16, 0));
  }
};

// For rows that start anywhere. Each holds the aligned words that cover it, so one more than it needs, and is
// shifted into place as it is read. Rows 8 apart have the same shift, so a lane only ever meets one.
template <class Shape>
struct ShiftedTile : Shape {
  static constexpr bool kShifted = true;
  uint32_t lane, shiftBits;

  // `shift`: the address, modulo 16, of row laneIndex() / 4.
  WG_DEVICE ShiftedTile(int first, uint32_t shift)
      : lane(offset(laneIndex() / 4, 0) + at(first, 0) + laneIndex() % 4 * 4 + (shift & 12)),
        shiftBits(shift * 8) {}

  static WG_DEVICE uint32_t offset(int row, int word) { return (row * (Shape::kWords + 1) + word) * 16; }
  static WG_DEVICE uint32_t at(int free, int k) {
    return Shape::kKMajor ? offset(free, k / 8) : offset(k, free / 8);
  }

  WG_DEVICE void loadFragment(uint32_t (&fragment)[4], uint32_t tile, int block, int step) const {
    WG_UNROLL
    for (int square = 0; square < 4; ++square) {
      const uint32_t address =
          tile + lane + at(block * 16 + Shape::freeOf(square), step * 16 + Shape::kOf(square));
      const uint32_t pair =
          __funnelshift_r(ptx::loadShared32(address), ptx::loadShared32(address + 4), shiftBits);
      fragment[square] = Shape::kKMajor ? pair : ptx::transposePairs(pair);
    }
  }
};

}  // namespace warpgemm
