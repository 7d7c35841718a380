// The `narrow` family's main loop for quantized weights in `a`. The consumers widen them in registers,
// exactly, and apply the scales to the sums of each 128 of K or, for smaller groups, of each 32.
#pragma once

#include "mainloop/narrow_stage.cuh"
#include "widen.cuh"

namespace warpgemm {

template <class Config>
class WeightsLoop {
  using Stages = NarrowStages<Config>;
  using Scales = StageScales<Config, 32>;
  static constexpr int kBits = Config::aBits, kLineBytes = kALineBytes<Config>;

 public:
  template <class Sums>
  static WG_DEVICE void run(const Params& p, const Tile& tile, Stages& stages, Sums& sums) {
    static_assert(Sums::kCount == 1);
    // A warp whose rows lie beyond `a` takes the first ones: other warps write what follows the stage.
    const uint32_t skipped = Stages::skippedRows(p, tile), own = stages.row + skipped;
    const uint32_t line = (own * kLineBytes < p.shared.bOffset ? own : 0) + laneIndex() / 4;
    const int row = line - skipped - stages.row / 64 * 64;  // from the consumer's first
    // In TMA's swizzle, which follows the address. Rows 8 apart have the same.
    const uint32_t swizzle = line * kLineBytes / 128 % (kLineBytes / 16) * 16;
    withWeightType<kBits>(p.a.dtype, [&](auto weights) WG_INLINED {
      const auto multiply = [&](auto isBf16, auto fine) WG_INLINED {
        constexpr int kDepth = fine ? 32 : 128;
        int left = tile.kBlocks;
        WG_ROLLED
        do {
          const auto stage = stages.next();
          const uint32_t first = stage.a + row * kLineBytes + swizzle;
          WG_ROLLED
          for (int k = 0; k < Config::tileK; k += kDepth) {
            uint32_t a[kDepth / 16][4];
            widen<decltype(weights)::value, isBf16>(a, first ^ k * kBits / 8);
            multiplyGroup<isBf16>(a, stage.bTile(k / 16), stage.annex + k / kDepth * Scales::kSetBytes,
                                  stages.row, sums.values[0]);
          }
          __syncwarp();
          stages.release(stage);
        } while (--left > 0);
        if constexpr (kBits == 4)
          transform(sums, [](float sum) { return sum * kNibbleFactor<decltype(isBf16)::value>; });
      };
      withFlags(multiply, p.b.dtype == DType::bf16, p.scaleSteps == 1);
    });
  }

 private:
  // Of each 8 of K, lane q of a row wants numbers 2 q and 2 q + 1. All four read the same words, and pick.
  template <DType Type, bool IsBf16, int Steps>
  static WG_DEVICE void widen(uint32_t (&a)[Steps][4], uint32_t first) {
    const uint32_t q = laneIndex() % 4;
    WG_UNROLL
    for (int i = 0; i < Steps * kBits / 4; ++i) {
      const int r = i % 2, word = i / 2;
      const auto words =
          bitCast<Quad<uint32_t>>(ptx::loadShared128((first ^ word * 16) + r * 8 * kLineBytes));
      if constexpr (kBits == 8) {
        WG_UNROLL
        for (int j = 0; j < 2; ++j)
          a[word][2 * j + r] = widenBytes<Type, IsBf16>(
              ptx::pickBytes(words.at[2 * j], words.at[2 * j + 1], 0x10 + q * 0x22), 0);
      } else {
        WG_UNROLL
        for (int j = 0; j < 4; ++j)
          a[2 * word + j / 2][j % 2 * 2 + r] = widenByteOfNibbles<IsBf16>(words.at[j], q);
      }
    }
  }

  template <bool IsBf16, int Steps>
  static WG_DEVICE void multiplyGroup(uint32_t (&a)[Steps][4], uint64_t b, uint32_t scales, int row,
                                      float (&sums)[Config::tileN / 2]) {
    float partial[Config::tileN / 2];
    WG_UNROLL
    for (int i = 0; i < 4 * Steps; ++i) ptx::pin(a[i / 4][i % 4]);
    ptx::beginWgmma();
    WG_UNROLL
    for (int step = 0; step < Steps; ++step) {
      const uint64_t tile = b + step / 4 * (Config::tileN * 128 >> 4) + step % 4 * 2;
      ptx::Wgmma<Config::tileN>::template run<ptx::halfInput(IsBf16)>(partial, a[step], tile, step > 0);
    }
    ptx::commitWgmma();
    const float ofRows[2] = {Scales::ofRow(scales, row + laneIndex() / 4),
                             Scales::ofRow(scales, row + laneIndex() / 4 + 8)};
    ptx::waitWgmma<0>();
    WG_UNROLL
    for (int i = 0; i < Config::tileN / 2; ++i) sums[i] += ptx::pin(partial[i]) * ofRows[i / 2 % 2];
  }
};

}  // namespace warpgemm
