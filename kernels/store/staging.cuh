// A warp's staging buffer, which turns accumulators into whole rows: 16 rows of 128 bytes, in TMA's swizzle.
#pragma once

#include "ptx/global.cuh"
#include "ptx/shared.cuh"
#include "store/squares.cuh"
#include "store/strips.cuh"

namespace warpgemm {

struct StagingBuffer {
  static constexpr uint32_t kBytes = 2048;

  uint32_t base;

  WG_DEVICE uint32_t address(int row, int byte) const { return base + row * 128 + (byte ^ (row & 7) << 4); }

  // For a column-major output, the buffer holds columns of 32 bytes instead.
  WG_DEVICE uint32_t columnAddress(int col, int half) const {
    return base + col * 32 + (half ^ (col / 4 & 1)) * 16;
  }

  // `pair(i)` is packed pair number i of `Width` columns, in the order of Strips::pair.
  template <int Width, bool Columns, class Pair>
  WG_DEVICE void fillHalves(Pair pair) const {
    WG_UNROLL
    for (int block = 0; block < Width / 16; ++block) {
      const uint32_t pairs[4] = {pair(4 * block), pair(4 * block + 1), pair(4 * block + 2),
                                 pair(4 * block + 3)};
      storeSquares<Columns>(pairs, [&](int square, int line) {
        const int half = square % 2, col = block * 16 + square / 2 * 8;
        return Columns ? columnAddress(col + line, half) : address(half * 8 + line, col * 2);
      });
    }
  }

  // The columns are whole, aligned 16-byte words.
  template <int Width>
  WG_DEVICE void copyColumns(uint16_t* first, int64_t colStride, int rows, int cols) const {
    const int half = laneIndex() % 2, col = laneIndex() / 2;
    uint4 words[Width / 16];
    WG_UNROLL
    for (int i = 0; i < Width / 16; ++i) words[i] = ptx::loadShared128(columnAddress(col + i * 16, half));
    uint16_t* target = first + col * colStride + half * 8;
    WG_UNROLL
    for (int i = 0; i < Width / 16; ++i, target += 16 * colStride) {
      if (col + i * 16 < cols && half * 8 < rows) ptx::storeWord(target, words[i]);
    }
  }

  template <int Width>
  WG_DEVICE void fillFloats(const float* values) const {
    const int lane = laneIndex();
    WG_UNROLL
    for (int i = 0; i < Width / 4; ++i) {
      ptx::storeShared(address(lane / 4 + i % 2 * 8, i / 2 * 32 + lane % 4 * 8), values[2 * i],
                       values[2 * i + 1]);
    }
  }

  // Copies 16-bit rows of whole, aligned 16-byte words.
  template <int Width>
  WG_DEVICE void copyWords(uint16_t* first, int64_t rowStride, int rows, int cols) const {
    constexpr int kSlots = Width <= 16 ? 2 : Width <= 32 ? 4 : 8, kRowStep = 32 / kSlots;
    const int slot = laneIndex() % kSlots, row = laneIndex() / kSlots;
    uint4 words[16 / kRowStep];
    WG_UNROLL
    for (int i = 0; i < 16 / kRowStep; ++i)
      words[i] = ptx::loadShared128(address(row + i * kRowStep, slot * 16));
    uint16_t* target = first + row * rowStride + slot * 8;
    WG_UNROLL
    for (int i = 0; i < 16 / kRowStep; ++i, target += kRowStep * rowStride) {
      if (row + i * kRowStep < rows && slot * 8 < cols) ptx::storeWord(target, words[i]);
    }
  }

  // Copies FP32 values to any strides and kernel type, with the lanes along the output's contiguous axis.
  WG_DEVICE void copyFloats(const View& out, int64_t offset, int rows, int cols) const {
    const int lane = laneIndex();
    const bool down = out.transposed;
    const int steps = down ? (lane % 16 < rows ? (cols + 1 - lane / 16) / 2 : 0) : (lane < cols ? rows : 0);
    const int firstRow = down ? lane % 16 : 0, firstCol = down ? lane / 16 : lane;
    const int64_t stride = down ? 2 * out.colStride : out.rowStride;
    withKernelType<float>(out.dtype, [&](auto element) {
      using Element = decltype(element);
      Element* target =
          reinterpret_cast<Element*>(out.data) + offset + firstRow * out.rowStride + firstCol * out.colStride;
      WG_ROLLED
      for (int start = 0; start < steps; start += 4) {
        float values[4];
        WG_UNROLL
        for (int i = 0; i < 4; ++i) {
          const int step = start + i;
          values[i] = bitCast<float>(ptx::loadShared32(down ? address(firstRow, (firstCol + 2 * step) * 4)
                                                            : address(step, firstCol * 4)));
        }
        WG_UNROLL
        for (int i = 0; i < 4; ++i) {
          if (start + i < steps) target[(start + i) * stride] = convert<Element>(values[i]);
        }
      }
    });
  }
};

}  // namespace warpgemm
