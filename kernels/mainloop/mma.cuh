// The mma.sync family: one block per tile, a ring of stages, and fragments loaded
// one step ahead of the products that use them. Entries that `realign` also read operands whose rows start
// anywhere.
#pragma once

#include "mainloop/mma_loader.cuh"
#include "mainloop/mma_patches.cuh"
#include "mainloop/tile_block.cuh"

namespace warpgemm {

template <class Config>
class Mma {
  using Block = TileBlock<Config>;
  using Sums = typename Block::Sums;
  static constexpr int kThreads = Block::kThreads, kStages = Config::stages, kSteps = Config::tileK / 16;
  static constexpr int kPad = Config::realign ? 8 : 0;  // room for shifted rows in either major order
  static constexpr uint32_t kABytes = (Config::tileM + kPad) * (Config::tileK + kPad) * 2;
  static constexpr uint32_t kStageBytes = kABytes + (Config::tileN + kPad) * (Config::tileK + kPad) * 2;
  static_assert(kSteps % 2 == 0);

 public:
  static WG_DEVICE void run(const Params& p) {
    Block::template run<kStages * kStageBytes>(p, [&](const Tile& tile, int row, int col, Sums& sums)
                                                      WG_INLINED { multiplyTile(p, tile, row, col, sums); });
  }

 private:
  static WG_DEVICE void multiplyTile(const Params& p, const Tile& tile, int warpRow, int warpCol,
                                     Sums& sums) {
    withOperandFlags<Config>(p, [&](auto isBf16, auto aKMajor, auto bKMajor) WG_INLINED {
      const auto run = [&](auto aShifted, auto bShifted) WG_INLINED {
        using AShape = MmaTileShape<Config::tileM, Config::tileK, aKMajor, true>;
        using B = MmaOperand<MmaTileShape<Config::tileN, Config::tileK, bKMajor, false>, bShifted, kThreads>;
        auto a = [&] {
          if constexpr (Config::patches)
            return MmaPatches<AShape, kThreads>(p, tile, warpRow);
          else
            return MmaOperand<AShape, aShifted, kThreads>(
                TileSource(p, operandA(p), aKMajor, tile, tile.row, Config::tileK), warpRow);
        }();
        B b(TileSource(p, operandB(p), bKMajor, tile, tile.col, Config::tileK), warpCol);
        multiply<isBf16>(p, tile, a, b, sums);
      };
      if constexpr (Config::realign) {
        withFlags(run, p.a.alignment < 16, p.b.alignment < 16);
      } else {
        run(std::false_type{}, std::false_type{});
      }
    });
  }

  template <bool IsBf16, class A, class B>
  static WG_DEVICE void multiply(const Params& p, const Tile& tile, A& a, B& b, Sums& sums) {
    if (!startsEarly(p)) {
      if (tile.row == 0) b.prefetch(lesser<int>(tile.kBlocks, p.prefetchBlocks));
      if (tile.col == 0) a.prefetch(lesser<int>(tile.kBlocks, p.prefetchBlocks));
      awaitPreviousKernel();
    } else if constexpr (Config::patches) {
      awaitOperands(p);
    }

    // A step is 16 of K. Each but the last of a stage starts its part of the copies for a later one.
    constexpr int kParts = kSteps - 1;
    const uint32_t first = ptx::sharedBase(), last = first + (kStages - 1) * kStageBytes;
    uint32_t reading = first, writing = first;
    const auto request = [&](auto whole, int part) {
      a.template request<whole, kParts>(writing, part);
      b.template request<whole, kParts>(writing + kABytes, part);
    };
    const auto commit = [&] {
      a.finish(writing);
      b.finish(writing + kABytes);
      ptx::commitCopies();
    };

    constexpr int kAFragments = Sums::kCount, kFragments = kAFragments + Config::warpN / 16;
    uint32_t fragments[2][kFragments][4];
    const auto loadFragment = [&](int step, int i) {
      if (i < kAFragments) return a.layout.loadFragment(fragments[step % 2][i], reading, i, step);
      b.layout.loadFragment(fragments[step % 2][i], reading + kABytes, i - kAFragments, step);
    };

    const auto multiplyBlock = [&](auto whole) WG_INLINED {
      WG_UNROLL
      for (int step = 0; step < kSteps; ++step) {
        if (step == kParts) {
          commit();
          ptx::waitCopies<kStages - 2>();
          ptx::syncFirst<kThreads>();
          writing = reading;
          reading = reading == last ? first : reading + kStageBytes;
        }
        WG_UNROLL
        for (int i = 0; i < kFragments; ++i) loadFragment((step + 1) % kSteps, i);
        if (step < kParts) request(whole, step);
        WG_UNROLL
        for (int i = 0; i < kAFragments; ++i) {
          WG_UNROLL
          for (int n = 0; n < Config::warpN / 8; ++n) {
            const int j = i % 2 ? Config::warpN / 8 - 1 - n : n;  // to and fro, to reuse an operand register
            const uint32_t* pair = &fragments[step % 2][kAFragments + j / 2][j % 2 * 2];
            ptx::mma<ptx::halfInput(IsBf16)>(&sums.values[i][4 * j], fragments[step % 2][i], pair[0],
                                             pair[1]);
          }
        }
      }
    };

    WG_ROLLED
    for (; writing != last; writing += kStageBytes) {
      WG_UNROLL
      for (int part = 0; part < kParts; ++part) request(std::false_type{}, part);
      commit();
    }
    ptx::waitCopies<kStages - 2>();
    ptx::syncFirst<kThreads>();
    WG_UNROLL
    for (int i = 0; i < kFragments; ++i) loadFragment(0, i);

    int block = 0;
    if constexpr (!Config::realign && !Config::patches) {
      const bool interior = tile.row + Config::tileM <= p.a.rows && tile.col + Config::tileN <= p.b.cols;
      const int wholeBlocks =
          interior ? lesser(p.a.cols / Config::tileK - tile.kBlock, tile.kBlocks) - (kStages - 1) : 0;
      WG_ROLLED
      for (; block < wholeBlocks; ++block) multiplyBlock(std::true_type{});
    }
    WG_ROLLED
    for (; block < tile.kBlocks; ++block) multiplyBlock(std::false_type{});
  }
};

}  // namespace warpgemm
