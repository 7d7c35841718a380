// The producers that fill a Hopper block's stages by TMA.
#pragma once

#include "pipeline.cuh"
#include "tma_batch.cuh"

namespace warpgemm {

constexpr int kProducers = 2;  // warps

// TMA is many times slower at rows beyond the operand than at rows within. So the last K-major tile is loaded
// from further back, and the consumers skip this many of its rows.
WG_DEVICE int leadingRows(const TmaBoxes& boxes, int start, int extent) {
  return start < extent ? greater<int>(start - boxes.lastStart, 0) : 0;
}

// This block's share of one operand's tile. Blocks that need the same tile each load some of its rows.
template <int Depth, int LineBytes = 128>
struct TmaShare {
  const TensorMap& map;
  const TmaBoxes& boxes;
  const ptx::BatchIndex batch;
  const int start, firstRow;
  const uint16_t blocks;
  const uint64_t policy = ptx::cachePolicy(boxes.streams);

  // Of a K-major operand.
  WG_DEVICE int firstLine() const { return lesser(start, boxes.lastStart) + firstRow; }

  template <bool KMajor, bool Multicast>
  WG_DEVICE void loadFrom(ptx::BatchIndex matrix, int k, uint32_t tile, uint32_t barrier) const {
    forEachBox<KMajor>(k, [&](int inner, int outer, uint32_t offset) {
      ptx::loadBox<Multicast>(map, inner, outer, matrix, tile + offset, barrier, blocks, policy);
    });
  }

  WG_DEVICE void prefetch(bool kMajor, int firstBlock, int endBlock) const {
    withFlags(
        [&](auto major) {
          WG_ROLLED
          for (int block = firstBlock; block < endBlock; block += kProducers) {
            forEachBox<major>(block * Depth, [&](int inner, int outer, uint32_t) {
              ptx::prefetchBox(map, inner, outer, batch);
            });
          }
        },
        kMajor);
  }

  template <bool KMajor, class F>
  WG_DEVICE void forEachBox(int k, F f) const {
    const int lastStart = boxes.lastStart;
    if constexpr (KMajor) return f(k, firstLine(), firstRow * LineBytes);
    int box = 0;
    WG_ROLLED
    do {
      const int col = start + box * Depth;  // a box wholly beyond the operand may hold anything
      f(col <= lastStart ? col : 0, k + firstRow, (box * Depth + firstRow) * 128);
    } while (++box < int(boxes.count));
  }
};

// Of a row of `a` in a stage: its bytes, and its elements as they are stored.
template <class Config>
constexpr int kALineBytes = Config::aBits == 4 ? Config::tileK / 2 : 128;
template <class Config>
constexpr int kADepth = Config::sparse || Config::aBits == 4 ? Config::tileK / 2 : Config::tileK;

// The tiles of `b` that follow each other in a stage, where it has more bits than `a`.
template <class Config>
constexpr int kBLines = Config::aBits < Config::bBits ? Config::tileK / kStageDepth : 1;

// The same for `b`. In a `paired` entry, a second tile has the columns of up.
template <class Config>
struct TmaColumns : TmaShare<Config::tileK / kBLines<Config>> {
  static constexpr int kDepth = Config::tileK / kBLines<Config>;

  const ptx::BatchIndex second;

  WG_DEVICE TmaColumns(const Params& p, const Tile& tile, int firstRow, uint16_t blocks)
      : TmaShare<kDepth>{p.bMap, p.shared.b, tmaBatchIndex(p, p.b, tile.batch), tile.col, firstRow, blocks},
        second(Config::paired ? tmaBatchIndex(p, p.b, halfOf(p, tile, 1).batch) : this->batch) {}

  template <bool KMajor, bool Multicast>
  WG_DEVICE void load(int block, uint32_t tile, uint32_t barrier) const {
    WG_UNROLL
    for (int i = 0; i < (Config::paired ? 2 : kBLines<Config>); ++i) {
      const int k = block * Config::tileK + (Config::paired ? 0 : i * kDepth);
      this->template loadFrom<KMajor, Multicast>(i ? second : this->batch, k, tile + i * Config::tileN * 128,
                                                 barrier);
    }
  }
};

// Run by one thread of each producer warp. One thread needs longer to issue a stage than a small tile takes
// to use it, so they take stages in turn.
template <class Config>
class TmaProducer {
  static constexpr int kDepth = kADepth<Config>;

 public:
  static constexpr int kArrivals = 1;

  WG_DEVICE TmaProducer(const Params& p, const StageRing& ring, int producer)
      : p_(p), ring_(ring), skipped_(producer) {
    ring_.advance(producer);
  }

  template <class Begin>
  WG_DEVICE void load(const Tile& tile, Begin begin) {
    const Params& p = p_;
    const Schedule& s = p.schedule;
    const ClusterPlace place = placeInCluster(s, ptx::clusterRank());
    const uint16_t sameCols = ((1 << s.clusterM) - 1) << place.n * s.clusterM;
    const uint16_t sameRows = (s.clusterN == 1 ? 1 : 1 | 1 << s.clusterM) << place.m;
    const TmaShare<kDepth, kALineBytes<Config>> a{
        p.aMap,  p.shared.a, tmaBatchIndex(p, p.a, tile.batch), tile.row, int(place.n * p.shared.a.rows),
        sameRows};
    const TmaColumns<Config> b(p, tile, place.m * p.shared.b.rows, sameCols);
    const Corner corner = Corner::of(p.patches, a.firstLine());
    const int end = tile.kBlock + tile.kBlocks;
    int block = tile.kBlock + skipped_;
    begin([&] {
      // One cluster in each row and column of tiles fetches for all.
      const int prefetchEnd = lesser<int>(end, tile.kBlock + p.prefetchBlocks);
      if (tile.row < s.tileM * s.clusterM) b.prefetch(p.b.transposed, block, prefetchEnd);
      if (!Config::patches && tile.col < s.tileN * s.clusterN)
        a.prefetch(!p.a.transposed, block, prefetchEnd);
    });

    const auto loadBlocks = [&](auto aKMajor, auto bKMajor, auto aMulticast, auto bMulticast) {
      WG_ROLLED
      for (; block < end; block += kProducers, ring_.advance(kProducers)) {
        ring_.waitEmpty();
        ptx::arriveExpecting(ring_.full(), p.shared.loadBytes);
        b.template load<bKMajor, bMulticast>(block, ring_.address() + p.shared.bOffset, ring_.full());
        if constexpr (Config::patches)
          ptx::loadPixels<aMulticast>(p.aMap, corner, Tap::of(p.patches, block * kDepth),
                                      ring_.address() + a.firstRow * 128, ring_.full(), a.blocks);
        else
          a.template loadFrom<aKMajor, aMulticast>(a.batch, block * kDepth, ring_.address(), ring_.full());
      }
    };
    withFlags(loadBlocks, Config::aBits < 16 || Config::patches || !p.a.transposed,
              Config::kMajorB || p.b.transposed, s.clusterN > 1, s.clusterM > 1);
    skipped_ = block - end;
  }

  // Other blocks release stages into this block's shared memory, which must last until they have.
  WG_DEVICE void close() {
    if (sharingBlocks(p_) == 1) return;
    WG_ROLLED
    for (uint32_t i = skipped_; i < ring_.stages; i += kProducers, ring_.advance(kProducers))
      ring_.waitEmpty();
  }

 private:
  const Params& p_;
  StageRing ring_;
  int skipped_;  // blocks at the start of a tile that are not this producer's
};

}  // namespace warpgemm
