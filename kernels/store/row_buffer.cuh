// A warp's staging buffer for 16-bit rows that start anywhere. Writing part of a 32-byte sector is slow, so
// it holds 8 rows at the warp's full width: only their two ends are then partial.
#pragma once

#include "ptx/global.cuh"
#include "ptx/shared.cuh"
#include "realign.cuh"
#include "store/squares.cuh"

namespace warpgemm {

template <int Width>
struct RowBuffer {
  static constexpr int kRows = 8, kWords = Width <= 64 ? 8 : Width <= 128 ? 16 : 32;
  static constexpr uint32_t kBytes = kRows * kWords * 16;

  uint32_t base;
  const int lane = laneIndex();

  WG_DEVICE uint32_t address(int row, int byte) const { return base + row * kWords * 16 + (byte ^ row << 4); }

  // `pair(j)` is the lane's packed pair among columns 8 j to 8 j + 7.
  template <class Pair>
  WG_DEVICE void fill(Pair pair) const {
    WG_UNROLL
    for (int first = 0; first < Width / 8; first += 4) {
      const auto at = [&](int i) { return pair(lesser(first + i, Width / 8 - 1)); };
      const uint32_t pairs[4] = {at(0), at(1), at(2), at(3)};
      storeSquares<false>(pairs, [&](int square, int line) { return address(line, (first + square) * 16); });
    }
  }

  // Aligned 16-byte words in the middle of each row, then single elements at both ends.
  WG_DEVICE void copy(uint16_t* first, int64_t rowStride, int rows, int cols) const {
    const auto headOf = [&](int row) {
      return int(-(uint32_t(reinterpret_cast<uintptr_t>(first)) / 2 + row * uint32_t(rowStride)) % 8);
    };
    constexpr int kRowStep = 32 / kWords, kInFlight = 2;
    const int word = lane % kWords;
    WG_ROLLED
    for (int start = lane / kWords; start < rows; start += kInFlight * kRowStep) {
      uint4 low[kInFlight], high[kInFlight];
      WG_UNROLL
      for (int i = 0; i < kInFlight; ++i) {
        low[i] = ptx::loadShared128(address(start + i * kRowStep, word * 16));
        high[i] = ptx::loadShared128(address(start + i * kRowStep, (word + 1) % kWords * 16));
      }
      WG_UNROLL
      for (int i = 0; i < kInFlight; ++i) {
        const int row = start + i * kRowStep, head = headOf(row), col = head + word * 8;
        const uint4 shifted = shiftBytes(low[i], high[i], head * 2);
        if (row < rows && col + 8 <= cols) ptx::storeWord(first + row * rowStride + col, shifted);
      }
    }

    const int row = lane / 4, place = lane % 4;
    const int head = lesser(headOf(row), cols), tail = cols - (cols - head) % 8;
    const auto colOf = [&](int i) { return (i < 2 ? 0 : tail) + i % 2 * 4 + place; };
    uint16_t ends[4];
    WG_UNROLL
    for (int i = 0; i < 4; ++i) ends[i] = ptx::loadShared16(address(row, colOf(i) % (8 * kWords) * 2));
    uint16_t* target = first + row * rowStride;
    WG_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (row < rows && colOf(i) < (i < 2 ? head : cols)) target[colOf(i)] = ends[i];
    }
  }
};

}  // namespace warpgemm
