// The mma.sync family for FP64, and for FP32 in pieces (sm_80 and later): one block per tile, and a cp.async ring
// of stages. It takes any strides.
#pragma once

#include "exact.cuh"
#include "mainloop/wide_loader.cuh"
#include "pieces.cuh"
#include "quad.h"

namespace warpgemm {

template <class Config>
class Wide {
  static constexpr int kPieces = Config::pieces, kStages = Config::stages;
  using Sum = std::conditional_t<kPieces == 0, double, float>;
  using Sums = Strips<Config::warpM / 16, Config::warpN, 16, Sum>;
  static constexpr int kDepth = Config::tileK, kWarpCols = Config::tileN / Config::warpN, kColumns = Config::warpN / 8;
  static constexpr uint32_t kABytes = ceilDiv(Config::tileM, kDepth) * kDepth * 128;
  static constexpr uint32_t kStageBytes = kABytes + ceilDiv(Config::tileN, kDepth) * kDepth * 128;
  static_assert(kDepth * sizeof(Sum) == 128 && Config::threads == 32 * Config::tileM / Config::warpM * kWarpCols);

 public:
  static WG_DEVICE void run(const Params& p) {
    const int warp = warpIndex();
    warmParams(p, warp, Config::threads / 32);
    const Tile tile = locateTile(p.schedule, blockIdx.x, Config::tileM, Config::tileN);
    const int row = warp / kWarpCols * Config::warpM, col = warp % kWarpCols * Config::warpN;
    Sums sums{{}, tile.row + row, tile.col + col};
    withFlags([&](auto aKMajor, auto bKMajor) WG_INLINED {
          multiply<WideTile<Sum, aKMajor, false>, WideTile<Sum, bKMajor, false>>(p, tile, row, col, sums);
        }, !p.a.transposed, p.b.transposed);
    if constexpr (kPieces == 3) {
      transform(sums, [](float sum) { return sum / (kLift * kLift); });
      redoUnlessFinite(p, tile, kDepth, sums);
    }
    awaitPreviousKernel();
    applyEpilogue(p, tile.batch, sums);
    storeFragment(p, tile.batch, sums);
  }

 private:
  template <class A, class B>
  static WG_DEVICE void multiply(const Params& p, const Tile& tile, int row, int col, Sums& sums) {
    WideLoader<A, Config::tileM, Config::threads> aLoader(p, operandA(p), tile, tile.row);
    WideLoader<B, Config::tileN, Config::threads> bLoader(p, operandB(p), tile, tile.col);
    const uint32_t aLane = A::template laneOffset<2>(row), bLane = kABytes + B::template laneOffset<2>(col);
    const uint32_t first = ptx::sharedBase(), last = first + (kStages - 1) * kStageBytes;
    const auto next = [&](uint32_t stage) { return stage == last ? first : stage + kStageBytes; };
    const bool idle = sums.firstRow >= p.a.rows || sums.firstCol >= p.b.cols;
    awaitOperands(p);

    uint32_t writing = first;
    WG_ROLLED
    for (int block = 1 - kStages; block < tile.kBlocks; ++block, writing = next(writing)) {
      if (block >= 0) {
        ptx::waitCopies<kStages - 2>();
        __syncthreads();
      }
      if (block + kStages <= tile.kBlocks) {
        aLoader.load(writing);
        bLoader.load(writing + kABytes);
      }
      ptx::commitCopies();
      if (block >= 0 && !idle) multiplyStage<A, B>(next(writing) + aLane, next(writing) + bLane, sums);
    }
  }

  template <class A, class B>
  static WG_DEVICE void multiplyStage(uint32_t aAddress, uint32_t bAddress, Sums& sums) {
    const auto readA = [&](auto& values, int free) { A::template read<2>(values, aAddress, free); };
    const auto readB = [&](auto& values, int free) { B::template read<2>(values, bAddress, free); };
    using Line = std::conditional_t<kPieces == 0, double[4], Pieces<greater(kPieces, 1)>>;
    const auto load = [](Line& line, auto read, int free) {
      if constexpr (kPieces == 0) {
        read(line, free);
      } else {
        float values[8];
        read(values, free);
        line.cut(values, kLift);
      }
    };

    Line columns[kColumns];
    WG_UNROLL
    for (int j = 0; j < kColumns; ++j) load(columns[j], readB, 8 * j);
    WG_UNROLL
    for (int i = 0; i < Sums::kCount; ++i) {
      Line rows[2];
      load(rows[0], readA, 16 * i);
      load(rows[1], readA, 16 * i + 8);
      if constexpr (kPieces == 0) {
        WG_UNROLL
        for (int j = 0; j < kColumns; ++j) ptx::mma(&sums.values[i][4 * j], rows, columns[j]);
      } else {
        float partial[4 * kColumns] = {};
        float* const target = kPieces == 1 ? sums.values[i] : partial;
        Line::forEachProduct(rows, [&](const uint32_t(&a)[4], int piece, int step, bool) {
          WG_UNROLL
          for (int j = 0; j < kColumns; ++j) {
            const uint32_t* b = &columns[j].words[piece][2 * step];
            ptx::mma<Line::kInput>(target + 4 * j, a, b[0], b[1]);
          }
        });
        WG_UNROLL
        for (int j = 0; j < 4 * kColumns && kPieces > 1; ++j) sums.values[i][j] += partial[j];
      }
    }
  }
};

}  // namespace warpgemm
