// One thread per tile, straight from global memory, for any strides. A 1x1 tile is the naive kernel. Larger
// ones suit huge batches of tiny matrices, where a warp covers several matrices and L1 supplies the reuse.
#pragma once

#include "epilogue.h"
#include "overlap.cuh"
#include "quad.h"

namespace warpgemm {

template <class Config>
class Direct {
  using Sum = std::conditional_t<Config::sumBytes == 8, double, float>;
  static constexpr int kRows = Config::tileM, kCols = Config::tileN;
  static_assert(Config::tileK == 4 && kRows <= 4 && kCols <= 4);

 public:
  static WG_DEVICE void run(const Params& p) {
    const uint32_t index = blockIdx.x * Config::threads + threadIdx.x;
    const Tile tile = locateTile(p.schedule, lesser(index, p.schedule.tiles - 1), kRows, kCols);
    const Operand a = operandA(p), b = operandB(p);
    const int64_t aOffset = batchOffset(p, p.a, tile.batch) + tile.row * a.freeStride;
    const int64_t bOffset = batchOffset(p, p.b, tile.batch) + tile.col * b.freeStride;
    awaitOperands(p);
    if (index >= p.schedule.tiles) return;

    GridFragment<Sum, kRows, kCols> sums{{}, tile.row, tile.col};
    withKernelType<Sum>(p.a.dtype, [&](auto element) {
      using Element = decltype(element);
      const int kEnd = lesser((tile.kBlock + tile.kBlocks) * 4, p.a.cols);
      for (int k = tile.kBlock * 4; k < kEnd; k += 4) {
        Sum aBlock[kRows][4], bBlock[kCols][4];
        load(aBlock, a, reinterpret_cast<const Element*>(p.a.data) + aOffset + k * a.kStride,
             a.extent - tile.row, kEnd - k);
        load(bBlock, b, reinterpret_cast<const Element*>(p.b.data) + bOffset + k * b.kStride,
             b.extent - tile.col, kEnd - k);
        roundIfTf32(p.tf32, &aBlock[0][0], 4 * kRows);
        roundIfTf32(p.tf32, &bBlock[0][0], 4 * kCols);
        WG_UNROLL
        for (int i = 0; i < 4 * kRows * kCols; ++i) {
          const int step = i / (kRows * kCols), r = i / kCols % kRows, c = i % kCols;
          sums.at(r, c) += aBlock[r][step] * bBlock[c][step];
        }
      }
    });
    awaitPreviousKernel();
    applyEpilogue(p, tile.batch, sums);
    storeFragment(p, tile.batch, p.out.rows, sums);
  }

 private:
  template <int Extent, class Element>
  static WG_DEVICE void load(Sum (&block)[Extent][4], const Operand& operand, const Element* source,
                             int extent, int depth) {
    const bool whole = Extent > 1 && extent >= Extent && depth >= 4 && holdsQuads<Element>(operand.view);
    const auto fill = [&](auto loadLine) {
      WG_UNROLL
      for (int i = 0; i < Extent; ++i) {
        const Quad<Sum> line = loadLine(source + i * operand.freeStride, i < extent ? depth : 0);
        WG_UNROLL
        for (int k = 0; k < 4; ++k) block[i][k] = line.at[k];
      }
    };
    if (whole && operand.kMajor) {
      fill([](const Element* line, int) { return loadWholeQuad<Sum>(line); });
    } else if (whole && Extent == 4) {
      WG_UNROLL
      for (int k = 0; k < 4; ++k) {
        const Quad<Sum> line = loadWholeQuad<Sum>(source + k * operand.kStride);
        WG_UNROLL
        for (int i = 0; i < Extent; ++i) block[i][k] = line.at[i];
      }
    } else {
      fill(
          [&](const Element* line, int valid) { return loadPartialQuad<Sum>(line, operand.kStride, valid); });
    }
  }
};

}  // namespace warpgemm
