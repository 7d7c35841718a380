// The producers of a Hopper block, which keep the ring of stages full.
#pragma once

#include "overlap.cuh"
#include "pipeline.cuh"
#include "scheduler.h"
#include "tma_batch.cuh"

namespace warpgemm {

constexpr int kTmaDepth = 64;                  // elements of K in a stage: one swizzled row
constexpr uint32_t kTmaBlockBytes = 64 * 128;  // 64 rows of a K-major tile, or 64 columns of an MN-major one

// One thread needs longer to issue a stage than a small tile takes to use it, so two warps take stages in turn.
constexpr int kProducers = 2;

// This block's share of one operand's tile. Blocks that need the same tile each load some of its rows.
struct TmaShare {
  const TensorMap& map;
  const ptx::BatchIndex batch;
  const int boxes, start, firstRow;
  const uint16_t blocks;

  template <bool KMajor, bool Multicast>
  WG_DEVICE void load(int k, uint32_t tile, uint32_t barrier) const {
    forEachBox<KMajor>(k, [&](int inner, int outer, uint32_t offset) {
      ptx::loadBox<Multicast>(map, inner, outer, batch, tile + offset, barrier, blocks);
    });
  }

  WG_DEVICE void prefetch(bool kMajor, int firstBlock, int endBlock) const {
    withFlag(kMajor, [&](auto major) {
      WG_ROLLED
      for (int block = firstBlock; block < endBlock; block += kProducers) {
        forEachBox<major>(block * kTmaDepth, [&](int inner, int outer, uint32_t) { ptx::prefetchBox(map, inner, outer, batch); });
      }
    });
  }

  template <bool KMajor, class F>
  WG_DEVICE void forEachBox(int k, F f) const {
    if constexpr (KMajor) return f(k, start + firstRow, firstRow * 128);
    int box = 0;
    WG_ROLLED
    do {
      f(start + box * 64, k + firstRow, box * kTmaBlockBytes + firstRow * 128);
    } while (++box < boxes);
  }
};

// Run by one thread of each producer warp.
WG_DEVICE void produceTiles(const Params& p, StageRing ring, int producer, int tileM, int tileN) {
  const Schedule& s = p.schedule;
  const ClusterPlace place = placeInCluster(s, ptx::clusterRank());
  const uint16_t sameCols = ((1 << s.clusterM) - 1) << place.n * s.clusterM;
  const uint16_t sameRows = (s.clusterN == 1 ? 1 : 1 | 1 << s.clusterM) << place.m;
  const bool leads = isPersistent(p) && ptx::clusterRank() == 0 && producer == 0;

  ring.advance(producer);
  int skipped = producer;  // blocks at the start of a tile that are not this producer's
  for (TileFeed feed{p}; !feed.done(); feed.advance()) {
    const Tile tile = locateTile(s, feed.index, tileM, tileN, place);
    const TmaShare a{p.aMap, tmaBatchIndex(p, p.a, tile.batch), int(p.shared.a.count), tile.row, int(place.n * p.shared.a.rows), sameRows};
    const TmaShare b{p.bMap, tmaBatchIndex(p, p.b, tile.batch), int(p.shared.b.count), tile.col, int(place.m * p.shared.b.rows), sameCols};
    const int end = tile.kBlock + tile.kBlocks;
    int block = tile.kBlock + skipped;
    const bool early = feed.taken == 0 && startsEarly(p);
    if (feed.taken == 0 && !early) {
      // One block in each row and column of tiles fetches for all.
      const int prefetchEnd = lesser<int>(end, tile.kBlock + p.prefetchBlocks);
      if (tile.row < tileM * s.clusterM) b.prefetch(p.b.transposed, block, prefetchEnd);
      if (tile.col < tileN * s.clusterN) a.prefetch(!p.a.transposed, block, prefetchEnd);
      awaitPreviousKernel();
    }

    uint32_t claimed = leads && !early ? feed.claim() : 0;  // its latency passes behind the loads
    const auto loadBlocks = [&](auto aKMajor, auto bKMajor, auto aMulticast, auto bMulticast) {
      WG_ROLLED
      for (; block < end; block += kProducers, ring.advance(kProducers)) {
        ring.waitEmpty();
        ptx::arriveExpecting(ring.full(), p.shared.loadBytes);
        b.load<bKMajor, bMulticast>(block * kTmaDepth, ring.address() + p.shared.bOffset, ring.full());
        a.load<aKMajor, aMulticast>(block * kTmaDepth, ring.address(), ring.full());
      }
    };
    withFlags(loadBlocks, !p.a.transposed, p.b.transposed, s.clusterN > 1, s.clusterM > 1);
    skipped = block - end;
    if (leads && early) {
      awaitPreviousKernel();  // which may be using the counter
      claimed = feed.claim();
    }
    if (leads) feed.post(claimed);
  }

  // Other blocks release stages into this block's shared memory, which must last until they have.
  if (sharingBlocks(p) == 1) return;
  WG_ROLLED
  for (uint32_t i = skipped; i < ring.stages; i += kProducers, ring.advance(kProducers)) ring.waitEmpty();
}

}  // namespace warpgemm
