// The consumers' part in realigning operands; see lines.cuh.
#pragma once

#include "mainloop/lines.cuh"
#include "mainloop/tile_source.cuh"
#include "pipeline.cuh"
#include "ptx/tma.cuh"
#include "realign.cuh"

namespace warpgemm {

// One of the consumers' `Threads`, each with up to `InFlight` words at a time.
template <int TileM, int TileN, int Threads, int InFlight>
class LineShifter {
 public:
  WG_DEVICE LineShifter(const Params& p, const Tile& tile) : p_(p), warpLine_(4 * warpIndex()) {
    const auto shiftOf = [&](Operand operand, int start) {
      return TileSource(p, operand, operand.kMajor, tile, start, kStageDepth).shiftOf(line());
    };
    aShift_ = shiftOf(operandA(p), tile.row);
    bShift_ = shiftOf(operandB(p), tile.col);
  }

  WG_DEVICE void operator()(uint32_t stage) const {
    if (p_.a.alignment < 16) shift<TileM>(stage, Lines::ofA(p_.shared), aShift_);
    if (p_.b.alignment < 16) shift<TileN>(stage, Lines::ofB(p_.shared), bShift_);
    ptx::fenceForTma();
    ptx::syncFirst<Threads>();
  }

 private:
  static constexpr int kLineStep = Threads / 8;

  static WG_DEVICE int line() { return threadIdx.x / 8; }

  template <int Extent>
  WG_DEVICE void shift(uint32_t stage, Lines lines, uint32_t bytes) const {
    constexpr int kPasses = ceilDiv(Extent, kLineStep), kCount = ceilDiv(kPasses, ceilDiv(kPasses, InFlight));
    constexpr int kLines = kCount * kLineStep;
    const int word = threadIdx.x % 8;
    uint32_t own = stage + lines.word(line(), word);
    uint32_t next = stage + (word < 7 ? lines.word(line(), word + 1) : lines.overhang(line()));
    const uint32_t nextPitch = word < 7 ? 128 : 16;
    WG_ROLLED
    for (int left = lines.count - warpLine_; left > 0; left -= kLines) {
      uint4 low[kCount], high[kCount];
      WG_UNROLL
      for (int i = 0; i < kCount; ++i) {
        // Beyond the operand, where other warps write, it reads the first pass again.
        const int away = i * kLineStep < left ? i * kLineStep : 0;
        low[i] = ptx::loadShared128(own + away * 128);
        high[i] = ptx::loadShared128(next + away * nextPitch);
      }
      __syncwarp();
      WG_UNROLL
      for (int i = 0; i < kCount; ++i)
        ptx::storeSharedIf(i * kLineStep < left, own + i * kLineStep * 128,
                           shiftBytes(low[i], high[i], bytes));
      own += kLines * 128, next += kLines * nextPitch;
    }
  }

  const Params& p_;
  const int warpLine_;  // a line lies within one warp, which takes four in each pass
  uint32_t aShift_, bShift_;
};

}  // namespace warpgemm
