// The producers that fill a Hopper block's stages with FP32 operands that TMA cannot read.
#pragma once

#include "mainloop/copying_producer.cuh"
#include "mainloop/wide_loader.cuh"

namespace warpgemm {

template <int TileM, int TileN>
class WideProducer : public CopyingProducer {
 public:
  using CopyingProducer::CopyingProducer;

  template <class Begin>
  WG_DEVICE void load(const Tile& tile, Begin begin) {
    begin([] {});
    ptx::acquireGlobal();  // single elements pass through L1
    const auto loadBlocks = [&](auto aKMajor, auto bKMajor) {
      WideLoader<WideTile<float, aKMajor, true>, TileM, kArrivals> a(p_, operandA(p_), tile, tile.row);
      WideLoader<WideTile<float, bKMajor, true>, TileN, kArrivals> b(p_, operandB(p_), tile, tile.col);
      fillStages(tile, [&](int, uint32_t stage) {
        b.load(stage + p_.shared.bOffset);
        a.load(stage);
      });
    };
    withFlags(loadBlocks, !p_.a.transposed, p_.b.transposed);
  }
};

}  // namespace warpgemm
