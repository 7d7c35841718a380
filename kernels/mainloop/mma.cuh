// The mma.sync family (sm_80 and later): one block per tile, a ring of swizzled stages, and fragments loaded
// by ldmatrix one step ahead of the products that use them.
#pragma once

#include "cluster_sum.cuh"
#include "epilogue.h"
#include "mainloop/mma_tile.cuh"
#include "ptx/mma.cuh"
#include "store/writer.cuh"

namespace warpgemm {

template <class Config>
class Mma {
  static constexpr int kWarps = Config::threads / 32, kWarpCols = Config::tileN / Config::warpN;
  static constexpr int kStages = Config::stages, kSteps = Config::tileK / 16;
  static constexpr uint32_t kABytes = Config::tileM * Config::tileK * 2;
  static constexpr uint32_t kStageBytes = kABytes + Config::tileN * Config::tileK * 2;
  static_assert(kWarps == Config::tileM / Config::warpM * kWarpCols && kSteps % 2 == 0);

  using Sums = Strips<Config::warpM / 16, Config::warpN, 16>;
  using Writer = StripWriter<Sums, false, false>;
  static_assert(kWarps * Writer::kWarpBytes <= kStages * kStageBytes,
                "the stages become the staging buffers");

 public:
  static WG_DEVICE void run(const Params& p) {
    const int warp = warpIndex();
    const Tile tile = locateTile(p.schedule, ptx::clusterIndex(), Config::tileM, Config::tileN,
                                 placeInCluster(p.schedule, ptx::clusterRank()));
#if __CUDA_ARCH__ >= 900
    const uint32_t barrier = ptx::sharedBase() + kStages * kStageBytes + warp * 8;
    if (p.schedule.clusterK > 1) {
      if (laneIndex() == 0) ptx::initBarrier(barrier, 1);
      ptx::publishBarriers();
      ptx::syncCluster();
    }
#endif

    Sums sums{};
    const int warpRow = warp / kWarpCols * Config::warpM, warpCol = warp % kWarpCols * Config::warpN;
    withOperandFlags(p, [&](auto isBf16, auto aKMajor, auto bKMajor) {
      multiply<isBf16, aKMajor, bKMajor>(p, tile, warpRow, warpCol, sums);
    });
    ptx::waitCopies<0>();
    __syncthreads();

    sums.firstRow = tile.row + warpRow;
    sums.firstCol = tile.col + warpCol;
    if (sums.firstRow >= p.out.rows || sums.firstCol >= p.out.cols) return;
#if __CUDA_ARCH__ >= 900
    if (p.schedule.clusterK > 1 && !sumAcrossCluster(p, sums, warp, barrier)) return;
#endif
    applyEpilogue(p, tile.batch, sums);
    Writer(p, ptx::sharedBase() + warp * Writer::kWarpBytes).write(tile.batch, sums);
  }

 private:
  template <bool IsBf16, bool AKMajor, bool BKMajor>
  static WG_DEVICE void multiply(const Params& p, const Tile& tile, int warpRow, int warpCol, Sums& sums) {
    using A = MmaTile<Config::tileM, Config::tileK, AKMajor>;
    using B = MmaTile<Config::tileN, Config::tileK, BKMajor>;
    const int k = tile.kBlock * Config::tileK, kEnd = lesser(k + tile.kBlocks * Config::tileK, p.a.cols);
    MmaLoader<A, Config::threads, Config::realign> aLoader(p, operandA(p), tile.batch, tile.row, k, kEnd);
    MmaLoader<B, Config::threads, Config::realign> bLoader(p, operandB(p), tile.batch, tile.col, k, kEnd);
    if (tile.col == 0) aLoader.prefetch(lesser<int>(tile.kBlocks, p.prefetchBlocks));
    if (tile.row == 0) bLoader.prefetch(lesser<int>(tile.kBlocks, p.prefetchBlocks));
    ptx::awaitPreviousKernel();

    const uint32_t first = ptx::sharedBase(), last = first + (kStages - 1) * kStageBytes;
    uint32_t reading = first, writing = first;
    // Copies are spread among the products; loads through registers need all the time they can get.
    constexpr int kParts = Config::realign ? 1 : kSteps - 1;
    const auto request = [&](auto whole, int part) {
      aLoader.template request<whole, kParts>(writing, part);
      bLoader.template request<whole, kParts>(writing + kABytes, part);
    };
    const auto deposit = [&](auto whole) {
      aLoader.template deposit<whole>(writing);
      bLoader.template deposit<whole>(writing + kABytes);
      ptx::commitCopies();
    };

    const uint32_t aLane = A::template laneOffset<true>(warpRow),
                   bLane = B::template laneOffset<false>(warpCol);
    uint32_t a[2][Sums::kCount][4], b[2][Config::warpN / 16][4];
    const auto loadFragments = [&](int step) {
      WG_UNROLL
      for (int i = 0; i < Sums::kCount; ++i) A::loadFragment(a[step % 2][i], reading, aLane, i, step);
      WG_UNROLL
      for (int j = 0; j < Config::warpN / 16; ++j)
        B::loadFragment(b[step % 2][j], reading + kABytes, bLane, j, step);
    };

    const auto multiplyBlock = [&](auto whole) {
      WG_UNROLL
      for (int step = 0; step < kSteps; ++step) {
        if (step == kSteps - 1) {
          deposit(whole);
          ptx::waitCopies<kStages - 2>();
          __syncthreads();
          writing = reading;
          reading = reading == last ? first : reading + kStageBytes;
        }
        loadFragments((step + 1) % kSteps);
        if (step < kParts) request(whole, step);
        WG_UNROLL
        for (int j = 0; j < Config::warpN / 8; ++j) {
          WG_UNROLL
          for (int n = 0; n < Sums::kCount; ++n) {
            const int i = j % 2 ? Sums::kCount - 1 - n : n;  // to and fro, to reuse an operand register
            const uint32_t* pair = &b[step % 2][j / 2][j % 2 * 2];
            ptx::mma<IsBf16>(&sums.values[i][4 * j], a[step % 2][i], pair[0], pair[1]);
          }
        }
      }
    };

    WG_ROLLED
    for (; writing != last; writing += kStageBytes) {
      WG_UNROLL
      for (int part = 0; part < kParts; ++part) request(std::false_type{}, part);
      deposit(std::false_type{});
    }
    ptx::waitCopies<kStages - 2>();
    __syncthreads();
    loadFragments(0);

    int block = 0;
    if constexpr (!Config::realign) {
      const bool interior = tile.row + Config::tileM <= p.a.rows && tile.col + Config::tileN <= p.b.cols;
      const int wholeBlocks = interior ? (kEnd - k) / Config::tileK - (kStages - 1) : 0;
      WG_ROLLED
      for (; block < wholeBlocks; ++block) multiplyBlock(std::true_type{});
    }
    WG_ROLLED
    for (; block < tile.kBlocks; ++block) multiplyBlock(std::false_type{});
  }
};

}  // namespace warpgemm
