// The producers that fill a Hopper block's stages by cp.async; see lines.cuh.
#pragma once

#include "mainloop/copying_producer.cuh"
#include "mainloop/lines.cuh"
#include "mainloop/tile_source.cuh"
#include "ptx/global.cuh"

namespace warpgemm {

constexpr int kLineThreads = CopyingProducer::kArrivals;

// One thread's share of an operand, which it copies in squares of 64 lines. In each pass over a square it
// takes one word of one line, and the first threads of a line take the overhangs of the square's passes.
template <int Extent>
class LineLoader {
  static constexpr int kLineStep = kLineThreads / 8, kPasses = 64 / kLineStep, kSquares = ceilDiv(Extent, 64);

 public:
  WG_DEVICE LineLoader(const TileSource& source, bool kMajor, Lines lines)
      : kMajor_(kMajor),
        step_(kLineStep * source.pitch),
        own_(lines.word(line(), word())),
        overhang_(lines.overhang(line() + word() * kLineStep)) {
    const int shift = source.shiftOf(line());
    const int rows = source.rows - line(), cols = source.cols + shift / 2;
    source_ = source.first + line() * source.pitch - shift + word() * 16;
    depth_ = kMajor ? cols : rows;

    // Lines and words beyond M or N are not copied: they may hold anything.
    const int squares = lines.count / 64, passes = ceilDiv(lesser(rows, lines.count - line()), kLineStep);
    passes_ = kMajor ? passes : kPasses * lesser(ceilDiv(cols - 8 * word(), 64), squares);
    overhangs_ = kMajor ? ceilDiv(passes - word(), kPasses) : lesser(ceilDiv(cols - 64, 64), squares);
    if (shift == 0 || word() >= kPasses) overhangs_ = 0;
  }

  // A stage that is not `Whole` ends with K, and is filled up with zeros.
  template <bool Whole>
  WG_DEVICE void load(uint32_t stage) {
    const auto copy = [&](bool wanted, uint32_t target, const char* source, int pass, int word) {
      if constexpr (Whole) return ptx::copyAsyncIf(wanted, target, source);
      const int bytes = kMajor_ ? bytesWithin(depth_ - 8 * word) : pass * kLineStep < depth_ ? 16 : 0;
      ptx::copyAsyncIf(wanted, target, source, bytes);
    };
    const auto copySquare = [&](int square) {
      const char* source = source_ + square * squareStep();
      WG_UNROLL
      for (int pass = 0; pass < kPasses; ++pass) {
        const int index = square * kPasses + pass;
        copy(index < passes_, stage + own_ + index * kLineStep * 128, source + pass * step_, pass, word());
      }
      copy(square < overhangs_, stage + overhang_ + square * 64 * 16, source + word() * (step_ - 16) + 128,
           word(), 8);
    };
    if constexpr (Whole) {
      WG_UNROLL
      for (int square = 0; square < kSquares; ++square) copySquare(square);
    } else {
      WG_ROLLED
      for (int square = 0; square * kPasses < passes_ || square < overhangs_; ++square) copySquare(square);
    }
    source_ += stageStep();
    depth_ -= kStageDepth;
  }

  // Pulls the next `blocks` stages, which must be whole, into L2.
  WG_DEVICE void prefetch(int blocks) const {
    WG_ROLLED
    for (int pass = 0; pass < passes_ && word() == 0; ++pass) {
      const char* source = source_ + pass / kPasses * squareStep() + pass % kPasses * step_;
      WG_ROLLED
      for (int block = 0; block < blocks; ++block) ptx::prefetchToL2(source + block * stageStep());
    }
  }

 private:
  static WG_DEVICE int line() { return threadIdx.x % kLineThreads / 8; }
  static WG_DEVICE int word() { return threadIdx.x % 8; }
  WG_DEVICE int64_t squareStep() const { return kMajor_ ? kPasses * step_ : 128; }
  WG_DEVICE int64_t stageStep() const { return kMajor_ ? 128 : kPasses * step_; }

  const bool kMajor_;
  const int64_t step_;
  const uint32_t own_, overhang_;
  const char* source_;
  int depth_;  // what is left of K, from the first word of this thread's first line
  int passes_, overhangs_;
};

template <int TileM, int TileN>
class LineProducer : public CopyingProducer {
 public:
  using CopyingProducer::CopyingProducer;

  template <class Begin>
  WG_DEVICE void load(const Tile& tile, Begin begin) {
    const auto source = [&](Operand operand, int start) {
      return TileSource(p_, operand, operand.kMajor, tile, start, kStageDepth);
    };
    LineLoader<TileM> a(source(operandA(p_), tile.row), operandA(p_).kMajor, Lines::ofA(p_.shared));
    LineLoader<TileN> b(source(operandB(p_), tile.col), operandB(p_).kMajor, Lines::ofB(p_.shared));
    const int wholeBlocks = lesser(p_.a.cols / kStageDepth - tile.kBlock, tile.kBlocks);
    begin([&] {
      const int blocks = lesser<int>(wholeBlocks, p_.prefetchBlocks);
      if (tile.row == 0) b.prefetch(blocks);
      if (tile.col == 0) a.prefetch(blocks);
    });

    fillStages(tile, [&](int block, uint32_t stage) {
      const auto copy = [&](auto whole) {
        b.template load<whole>(stage);
        a.template load<whole>(stage);
      };
      withFlags(copy, block < wholeBlocks);
    });
  }
};

}  // namespace warpgemm
