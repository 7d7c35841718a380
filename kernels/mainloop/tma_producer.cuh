// The producer of a Hopper block: one thread that keeps the ring of stages full.
#pragma once

#include "pipeline.cuh"
#include "scheduler.h"
#include "tma_batch.cuh"

namespace warpgemm {

constexpr int kTmaDepth = 64;                  // elements of K in a stage: one swizzled row
constexpr uint32_t kTmaBlockBytes = 64 * 128;  // 64 rows of a K-major tile, or 64 columns of an MN-major one

// This block's share of one operand's tile. Blocks that need the same tile each load some of its rows.
class TmaShare {
 public:
  WG_DEVICE TmaShare(const Params& p, Operand operand, const TensorMap& map, TmaBoxes boxes, uint32_t batch,
                     int start, uint32_t share, uint16_t blocks)
      : map_(map),
        batch_(tmaBatchIndex(p, operand.view, batch)),
        kMajor_(operand.kMajor),
        count_(boxes.count),
        start_(start),
        firstRow_(share * boxes.rows),
        blocks_(blocks) {}

  WG_DEVICE void load(int k, uint32_t tile, uint32_t barrier) const {
    forEachBox(k, [&](int inner, int outer, uint32_t offset) {
      if (blocks_ & (blocks_ - 1)) {
        ptx::multicastBox(map_, inner, outer, batch_, tile + offset, barrier, blocks_);
      } else {
        ptx::loadBox(map_, inner, outer, batch_, tile + offset, barrier);
      }
    });
  }

  WG_DEVICE void prefetch(int k) const {
    forEachBox(k, [&](int inner, int outer, uint32_t) { ptx::prefetchBox(map_, inner, outer, batch_); });
  }

 private:
  template <class F>
  WG_DEVICE void forEachBox(int k, F f) const {
    if (kMajor_) return f(k, start_ + firstRow_, firstRow_ * 128);
    WG_ROLLED
    for (int box = 0; box < count_; ++box)
      f(start_ + box * 64, k + firstRow_, box * kTmaBlockBytes + firstRow_ * 128);
  }

  const TensorMap& map_;
  const ptx::BatchIndex batch_;
  const bool kMajor_;
  const int count_, start_, firstRow_;
  const uint16_t blocks_;
};

WG_DEVICE void produceTiles(const Params& p, int tileM, int tileN) {
  const Schedule& s = p.schedule;
  const ClusterPlace place = placeInCluster(s, ptx::clusterRank());
  const uint16_t sameCols = ((1 << s.clusterM) - 1) << place.n * s.clusterM;
  const uint16_t sameRows = (s.clusterN == 1 ? 1 : s.clusterN == 2 ? 1 | 1 << s.clusterM : 0xf) << place.m;

  StageRing ring{p};
  for (TileFeed feed{p}; !feed.done(); feed.advance()) {
    const Tile tile = locateTile(s, feed.index, tileM, tileN, place);
    const TmaShare a(p, operandA(p), p.aMap, p.shared.a, tile.batch, tile.row, place.n, sameRows);
    const TmaShare b(p, operandB(p), p.bMap, p.shared.b, tile.batch, tile.col, place.m, sameCols);
    if (feed.taken == 0) {
      WG_ROLLED
      for (int block = 0; block < lesser<int>(tile.kBlocks, p.prefetchBlocks); ++block) {
        // One block in each row and column of tiles fetches for all.
        if (tile.col < tileN * s.clusterN) a.prefetch((tile.kBlock + block) * kTmaDepth);
        if (tile.row < tileM * s.clusterM) b.prefetch((tile.kBlock + block) * kTmaDepth);
      }
      ptx::awaitPreviousKernel();
    }

    const bool leads = feed.persistent() && ptx::clusterRank() == 0;
    const uint32_t claimed = leads ? feed.claim() : 0;  // its latency passes behind the loads
    WG_ROLLED
    for (int block = tile.kBlock; block < tile.kBlock + tile.kBlocks; ++block, ring.advance()) {
      const uint32_t barrier = Control::full(ring.stage);
      ring.waitEmpty();
      ptx::arriveExpecting(barrier, p.shared.loadBytes);
      a.load(block * kTmaDepth, ring.address(), barrier);
      b.load(block * kTmaDepth, ring.address() + p.shared.bOffset, barrier);
    }
    if (leads) feed.post(claimed);
  }

  // Other blocks release stages into this block's shared memory, which must last until they have.
  if (sharingBlocks(p) == 1) return;
  WG_ROLLED
  for (uint32_t i = 0; i < p.shared.stages; ++i, ring.advance()) ring.waitEmpty();
}

}  // namespace warpgemm
