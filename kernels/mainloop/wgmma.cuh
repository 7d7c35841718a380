// The Hopper family: persistent blocks in which producers feed one to three wgmma warpgroups, by TMA or, in
// entries that `realign`, by cp.async.
//
// Cooperative consumers split a tile's rows. Ping-pong consumers take whole tiles in turn, so that one's
// epilogue runs behind the other's main loop.
#pragma once

#include "cluster_sum.cuh"
#include "epilogue.h"
#include "mainloop/line_producer.cuh"
#include "mainloop/line_shifter.cuh"
#include "mainloop/tma_producer.cuh"
#include "overlap.cuh"
#include "ptx/wgmma.cuh"
#include "store/writer.cuh"

namespace warpgemm {

template <class Config>
class Wgmma {
  static constexpr int kConsumers = Config::consumers;
  static constexpr int kTeam = Config::pingPong ? 1 : kConsumers;  // consumers that work on one tile
  static constexpr int kConsumerRows = Config::tileM / kTeam;
  // Where a block has a multiprocessor to itself, the producer warpgroup gives its registers to the
  // consumers.
  static constexpr bool kTradesRegisters = Config::blocksPerSm == 1;
  static_assert(Config::threads ==
                kConsumers * 128 + (kTradesRegisters || Config::realign ? 128 : (kProducers + 1) * 32));
  static_assert(kConsumerRows % 64 == 0 && Config::tileN % 8 == 0 && Config::tileK == kStageDepth);
  static_assert(!(Config::realign && Config::pingPong), "all consumers shift each stage together");

  static constexpr int kProducerRegisters = Config::realign ? 56 : kConsumers == 2 ? 40 : 32;
  static constexpr int kConsumerRegisters = ((kConsumers == 2 ? 504 : 512) - kProducerRegisters) / kConsumers;

  using Producer =
      std::conditional_t<Config::realign, LineProducer<Config::tileM, Config::tileN>, TmaProducer>;
  using Sums = Strips<kConsumerRows / 64, Config::tileN, 64>;
  using Writer = StripWriter<Sums, true>;

 public:
  static WG_DEVICE void run(const Params& p) {
    const int warp = warpIndex();
    if (!Config::realign && warp == kConsumers * 4 && ptx::electOne()) {
      ptx::prefetchMap(p.aMap);
      ptx::prefetchMap(p.bMap);
    }
    warmParams(p, warp, Config::threads / 32);
    Control::init(p, warp, Config::threads / 32, Producer::kArrivals, kTeam * 4);
    __syncthreads();
    if (sharingBlocks(p) * p.schedule.clusterK > 1) ptx::syncCluster();

    if (warp >= kConsumers * 4) {
      if constexpr (kTradesRegisters) ptx::shrinkRegisters<kProducerRegisters>();
      const int producer = warp - kConsumers * 4;
      const StageRing ring(p);
      if constexpr (Config::realign) {
        if (p.shared.out.count && threadIdx.x == Config::threads - 1) ptx::prefetchMap(p.outMap);
        produceTiles(p, Producer(p, ring), threadIdx.x == kConsumers * 128, Config::tileM, Config::tileN);
      } else if (producer == kProducers) {
        if (p.shared.out.count && ptx::electOne()) ptx::prefetchMap(p.outMap);
        awaitPreviousKernel();  // so that the next kernel is let in at once
      } else if (producer < kProducers && ptx::electOne()) {
        produceTiles(p, Producer(p, ring, producer), producer == 0, Config::tileM, Config::tileN);
      }
    } else {
      if constexpr (kTradesRegisters) ptx::growRegisters<kConsumerRegisters>();
      consumeTiles(p, warp);
    }
  }

 private:
  static WG_DEVICE void consumeTiles(const Params& p, int warp) {
    const int consumer = warp / 4, firstRow = consumer % kTeam * kConsumerRows;
    const ClusterPlace place = placeInCluster(p.schedule, ptx::clusterRank());
    StageRing ring(p);
    Writer writer(p, ptx::sharedBase() + p.shared.stagingOffset + warp * p.shared.warpStagingBytes);

    for (TileFeed feed{p}; !feed.done(); feed.advance()) {
      const Tile tile = locateTile(p.schedule, uniform(feed.index), Config::tileM, Config::tileN, place);
      if constexpr (Config::pingPong) {
        if (feed.taken % 2 != consumer) {
          ring.skip(tile.kBlocks);
          continue;
        }
        // Without taking turns, a consumer could mistake an earlier lap of the ring for its own.
        ptx::waitBarrier(Control::turn(consumer), (feed.taken / 2 + consumer + 1) & 1);
      }

      Sums sums;
      const auto prepare = [&] {
        if constexpr (Config::realign) {
          constexpr int kInFlight = kConsumers * Config::blocksPerSm > 2 ? 2 : 4;  // as registers allow
          return LineShifter<Config::tileM, Config::tileN, kTeam * 128, kInFlight>(p, tile);
        } else {
          return [](uint32_t) {};
        }
      }();
      withOperandFlags(p, [&](auto isBf16, auto aKMajor, auto bKMajor) {
        multiply<isBf16, aKMajor, bKMajor>(p, tile, consumer, ring, sums, prepare);
      });

      sums.firstRow = tile.row + firstRow + warp % 4 * 16;
      sums.firstCol = tile.col;
      bool stores = sums.firstRow < p.out.rows && tile.col < p.out.cols;
      if (stores && p.schedule.clusterK > 1)
        stores = sumAcrossCluster(p, sums, warp, Control::partials(warp));
      awaitPreviousKernel();
      if (!stores) continue;
      applyEpilogue(p, tile.batch, sums);
      writer.write(tile.batch, sums);
    }
    writer.close();
  }

  template <bool IsBf16, bool AKMajor, bool BKMajor, class Prepare>
  static WG_DEVICE void multiply(const Params& p, const Tile& tile, int consumer, StageRing& ring, Sums& sums,
                                 const Prepare& prepare) {
    // In units of 16 bytes: 16 elements along a row, or 16 rows.
    constexpr int kStepA = AKMajor ? 2 : 128, kStepB = BKMajor ? 2 : 128;
    uint32_t aOffset = consumer % kTeam * Sums::kCount * kSquareBytes, bOffset = p.shared.bOffset;
    if (AKMajor && !Config::realign) aOffset += 128 * leadingRows(p.shared.a, tile.row, p.a.rows);
    if (BKMajor && !Config::realign) bOffset += 128 * leadingRows(p.shared.b, tile.col, p.b.cols);
    aOffset = uniform(aOffset), bOffset = uniform(bOffset);
    const StageRelease release(p);
    uint32_t previous = 0;
    int block = 0;
    // No path may skip the loop: ptxas would no longer let the products overlap.
    WG_ROLLED
    do {
      const uint64_t a = ptx::describeTile(ring.address() + aOffset, kSquareBytes);
      const uint64_t b = ptx::describeTile(ring.address() + bOffset, kSquareBytes);
      ring.waitFull();
      prepare(ring.address());
      ptx::beginWgmma();
      WG_UNROLL
      for (int step = 0; step < kStageDepth / 16; ++step) {
        WG_UNROLL
        for (int strip = 0; strip < Sums::kCount; ++strip) {
          ptx::Wgmma<Config::tileN>::template run<IsBf16, AKMajor, BKMajor>(
              sums.values[strip], a + step * kStepA + strip * (kSquareBytes >> 4), b + step * kStepB,
              block > 0 || step > 0);
        }
      }
      ptx::commitWgmma();
      ptx::waitWgmma<1>();
      release(previous, block > 0);
      previous = ring.stage;
      ring.advance();
    } while (++block < tile.kBlocks);
    if (Config::pingPong && laneIndex() == 0) ptx::arrive(Control::turn(consumer ^ 1));
    ptx::waitWgmma<0>();
    release(previous, true);
    transform(sums, [](float sum) { return ptx::pin(sum); });
  }
};

}  // namespace warpgemm
