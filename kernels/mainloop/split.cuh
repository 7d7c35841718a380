// The Hopper family for FP32 operands, which are cut into pieces on their way to wgmma and so need no
// scratch: `b` by converter warps, in shared memory, and `a` by the consumers, in registers.
//
// Except in TF32, each stage's products are summed afresh and then added to the total with proper rounding.
// While one consumer does that and cuts its next pieces, another has the Tensor Cores.
#pragma once

#include "exact.cuh"
#include "mainloop/persistent.cuh"
#include "mainloop/split_converter.cuh"
#include "mainloop/wide_producer.cuh"
#include "quad.h"

namespace warpgemm {

template <class Config>
class Split {
  using Block = Persistent<Config>;
  static constexpr int kPieces = Config::pieces, kFirstConverter = Block::kFirstLoader + Block::kLoaders;
  static_assert(Config::threads == 32 * (kFirstConverter + Config::converters) && Config::tileK == 32);
  static_assert(!Config::pingPong && Block::kConsumerRows == 64);
  static constexpr bool kConverts = Config::converters > 0;
  static_assert(kConverts || (kPieces == 1 && Config::kMajorB && !Config::realign));
  static_assert(!Block::kTradesRegisters || Config::threads == (kConverts ? 512 : 384));
  static constexpr int kLoaderRegisters = Block::kLoaderRegisters;
  static constexpr int kConsumerRegisters =
      kConverts ? (Config::realign ? 184 : 192) + (kPieces == 1 ? 8 : 0) : Block::kConsumerRegisters;

  // Left to themselves, two consumers fall into step and both leave the Tensor Cores idle at once.
  static constexpr bool kTakesTurns = Block::kTradesRegisters;
  static constexpr bool kReadsAhead =
      kPieces == 1 && Block::kTradesRegisters && kConverts;  // the others lose by it

  using Producer =
      std::conditional_t<Config::realign, WideProducer<Config::tileM, Config::tileN>, TmaProducer<Config>>;
  using Converter = SplitConverter<Config>;
  using Stage = PieceStage<kPieces, Config::tileN>;
  using Line = Pieces<kPieces>;
  using Sums = typename Block::WgmmaSums;

  // Rows of FP32 are staged, where there is room. The rest goes straight from registers.
  struct Writer {
    const Params& p;
    StripWriter<Sums, true> staged;

    WG_DEVICE Writer(const Params& p, uint32_t buffer) : p(p), staged(p, buffer) {}
    WG_DEVICE void write(const Tile& tile, Sums& sums) {
      const bool stages = Block::kTradesRegisters && WideRows<Sums>::suit(p.out);
      stages ? staged.writeFloats(tile, sums) : storeFragment(p, tile.batch, tile.rowEnd, sums);
    }
    WG_DEVICE void close() { staged.close(); }
  };

 public:
  static WG_DEVICE void run(const Params& p) {
    const int warp = warpIndex();
    Block::template start<Producer>(p, warp, kConverts ? Stage::kWarps : 0);
    if (kConverts && warp >= kFirstConverter) {
      if constexpr (kConverts && Block::kTradesRegisters)
        ptx::shrinkRegisters<512 - 2 * kConsumerRegisters - kLoaderRegisters>();
      if constexpr (kConverts) {
        if (converts(p)) Converter::run(p, warp - kFirstConverter);
      }
    } else if (warp >= Block::kFirstLoader) {
      if constexpr (Block::kTradesRegisters) ptx::shrinkRegisters<kLoaderRegisters>();
      Block::template load<Producer>(p, warp);
    } else {
      if constexpr (Block::kTradesRegisters) ptx::growRegisters<kConsumerRegisters>();
      if (kTakesTurns && warp >= 4) ptx::arrivePair<2>();
      Block::template consume<Sums, Writer>(
          p, warp, [&](const Tile& tile, int, StageRing& ring, Sums& sums) WG_INLINED {
            withFlags([&](auto aKMajor) WG_INLINED { multiply<aKMajor>(p, tile, warp, ring, sums); },
                      Config::patches || !p.a.transposed);
            Block::place(sums, tile, warp);
            if constexpr (kPieces > 1) redoUnlessFinite<Config::patches>(p, tile, Config::tileK, sums);
          });
    }
  }

 private:
  // TMA rounds to TF32 as it loads.
  static WG_DEVICE bool converts(const Params& p) {
    return kConverts && (kPieces > 1 || Config::realign || !p.b.transposed);
  }

  template <bool AKMajor>
  static WG_DEVICE void multiply(const Params& p, const Tile& tile, int warp, StageRing& ring, Sums& sums) {
    using A = WideTile<float, AKMajor, true>;
    constexpr int kRun = Stage::runOf(AKMajor);
    // A warp whose rows lie beyond `a` takes the first ones: what follows in the stage is being converted.
    const int ownRow =
        warp * 16 + (AKMajor && !Config::realign ? leadingRows(p.shared.a, tile.row, p.a.rows) : 0);
    const int firstRow = ownRow * 128 < int(p.shared.bOffset) ? ownRow : 0;
    const int firstCol = p.b.transposed && !Config::realign ? leadingRows(p.shared.b, tile.col, p.b.cols) : 0;
    constexpr bool kByMatrices = kRun == 1 && AKMajor;
    const uint32_t aLane = kByMatrices ? A::matrixOffset(firstRow) : A::template laneOffset<kRun>(firstRow);
    const uint32_t bOffset = uniform(p.shared.bOffset + firstCol * 128);
    const StageRelease release(p);
    transform(sums, [](float) { return 0.0f; });
    HalfScale scales[2];
    float values[2][8];
    const auto read = [&] {
      converts(p) ? ring.waitReady() : ring.waitFull();
      if constexpr (kByMatrices) {
        A::readMatrices(values, ring.address(), aLane);
      } else {
        WG_UNROLL
        for (int r = 0; r < 2; ++r) A::template read<kRun>(values[r], ring.address(), aLane, 8 * r);
      }
    };
    if (kReadsAhead) read();
    int left = tile.kBlocks;
    WG_ROLLED
    do {
      if (!kReadsAhead) read();
      const uint32_t stage = ring.stage, b = ring.address() + p.shared.bOffset,
                     lines = ring.address() + bOffset;
      const bool rescales = kPieces == 2 && anyScaleChanged(b);
      if constexpr (kPieces == 2) followRows(scales, values);
      Line rows[2];
      WG_UNROLL
      for (int r = 0; r < 2; ++r)
        rows[r].template cut<!Config::realign>(values[r], kPieces == 2 ? scales[r].factor() : kLift);
      ring.advance();
      if (--left > 0 && kReadsAhead) read();

      float partial[Config::tileN / 2];
      if (kTakesTurns) warp < 4 ? ptx::syncPair<2>() : ptx::syncPair<3>();
      auto& target = kPieces == 1 ? sums.values[0] : partial;
      startProducts(target, rows, lines);
      if (kTakesTurns) warp < 4 ? ptx::arrivePair<3>() : ptx::arrivePair<2>();
      if (rescales) scaleColumns(sums, Stage::ratio(b, firstCol), 1);
      ptx::waitWgmma<0>();
      WG_UNROLL
      for (float& sum : target) sum = ptx::pin(sum);
      if (kPieces != 2 || left > 0) release(stage, true);
      WG_UNROLL
      for (int i = 0; i < Config::tileN / 2 && kPieces > 1; ++i)
        sums.values[0][i] += partial[i] * (kPieces == 2 ? scales[i / 2 % 2].inverse() * kLift : 1);
      if (kPieces == 2 && left == 0) {
        scaleColumns(sums, Stage::inverse(b, firstCol), 1 / kLift);
        __syncwarp();
        release(stage, true);
      }
    } while (left > 0);
    if constexpr (kPieces == 3) transform(sums, [](float sum) { return sum / (kLift * kLift); });
  }

  // The four lanes of a row share its scale.
  static WG_DEVICE void followRows(HalfScale (&scales)[2], const float (&values)[2][8]) {
    float largest[2] = {largestOf(values[0]), largestOf(values[1])};
    if (__all_sync(~0u, scales[0].holds(largest[0]) && scales[1].holds(largest[1]))) return;
    WG_UNROLL
    for (int r = 0; r < 2; ++r) {
      for (int other = 1; other < 4; other *= 2)
        largest[r] = fmaxf(largest[r], __shfl_xor_sync(~0u, largest[r], other));
      scales[r].makeRoom(largest[r]);
    }
  }

  static WG_DEVICE void startProducts(float (&target)[Config::tileN / 2], Line (&rows)[2], uint32_t b) {
    // ptxas fits one instruction in the registers of the launch.
    constexpr int kWidth = lesser(Config::tileN, kConverts ? 128 : 256);
    const uint64_t tile = ptx::describeTile(b, 0);
    WG_UNROLL
    for (int i = 0; i < 2 * kPieces * Line::kWords; ++i)
      ptx::pin(rows[i % 2].words[i / 2 / Line::kWords][i / 2 % Line::kWords]);
    ptx::beginWgmma();
    Line::forEachProduct(rows, [&](const uint32_t(&a)[4], int piece, int step, bool first) {
      WG_UNROLL
      for (int col = 0; col < Config::tileN; col += kWidth) {
        ptx::Wgmma<kWidth>::template run<Line::kInput>(
            reinterpret_cast<float(&)[kWidth / 2]>(target[col / 2]), a,
            tile + (col * 128 + Stage::offsetOf(piece) + step * 32) / 16, kPieces == 1 || !first);
      }
    });
    ptx::commitWgmma();
  }

  static WG_DEVICE bool anyScaleChanged(uint32_t b) {
    const auto changed = bitCast<Neighbours<uint32_t, 4>>(ptx::loadShared128(Stage::changed(b)));
    uint32_t any = 0;
    WG_UNROLL
    for (int warp = 0; warp < Stage::kWarps; ++warp) any |= changed.at[warp];
    return any;
  }

  // `first` is the address of the factor of the tile's first column.
  static WG_DEVICE void scaleColumns(Sums& sums, uint32_t first, float more) {
    sums.firstCol = 0;
    WG_UNROLL
    for (int c = 0; c < Sums::kCols; ++c) {
      const float factor = bitCast<float>(ptx::loadShared32(first + sums.col(c) * 8)) * more;
      sums.at(0, c) *= factor, sums.at(1, c) *= factor;
    }
  }
};

}  // namespace warpgemm
