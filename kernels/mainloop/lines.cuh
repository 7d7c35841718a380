// Operands that TMA cannot read, because their rows start anywhere, for the Hopper family.
//
// In either major order, a stage is a list of swizzled 128-byte lines. The producers copy into each line the
// aligned words that cover it, and the one word too many to an overhang after the last line. The consumers
// then shift every line into place while the Tensor Cores work on the stage before.
#pragma once

#include "mainloop/tile_source.cuh"
#include "pipeline.cuh"
#include "ptx/cp_async.cuh"
#include "ptx/global.cuh"
#include "ptx/tma.cuh"
#include "realign.cuh"

namespace warpgemm {

// One operand's place in a stage.
struct Lines {
  uint32_t offset, overhangOffset;
  int count;

  static WG_DEVICE Lines ofA(const SharedLayout& s) { return {0, s.loadBytes, int(s.bOffset / 128)}; }
  static WG_DEVICE Lines ofB(const SharedLayout& s) {
    return {s.bOffset, s.loadBytes + s.bOffset / 8, int((s.loadBytes - s.bOffset) / 128)};
  }

  WG_DEVICE uint32_t word(int line, int index) const { return offset + line * 128 + (index ^ line % 8) * 16; }
  WG_DEVICE uint32_t overhang(int line) const { return overhangOffset + line * 16; }
};

// One of the 128 threads that copy an operand. Each takes one word of every sixteenth line.
class LineLoader {
 public:
  static constexpr int kThreads = 128, kLineStep = kThreads / 8, kCount = 64 / kLineStep;

  WG_DEVICE LineLoader(const TileSource& source, bool kMajor)
      : kMajor_(kMajor), shifted_(source.shiftOf(line())), step_(kLineStep * source.pitch) {
    const int shift = source.shiftOf(line());
    next_ = {source.first + line() * source.pitch - shift, source.rows - line(), source.cols + shift / 2};
  }

  WG_DEVICE void load(uint32_t stage, Lines lines) {
    forEachSquare(lines.count, [&](const Square& square, int first) {
      const uint32_t target = stage + lines.word(line(), word()) + first * 128;
      const uint32_t overhang = stage + lines.overhang(first + line() + word() * kLineStep);
      const int rows = lesser(square.rows, lines.count - first - line());
      const int bytes = bytesWithin(square.cols - 8 * word());
      const bool hangs = shifted_ && word() < kCount;
      WG_UNROLL
      for (int i = 0; i < kCount; ++i) {
        ptx::copyAsyncIf(i * kLineStep < rows, target + i * kLineStep * 128,
                         square.start + i * step_ + word() * 16, bytes);
      }
      ptx::copyAsyncIf(hangs && word() * kLineStep < rows, overhang, square.start + word() * step_ + 128,
                       bytesWithin(square.cols - 64));

      // Lines beyond K must be zeros. Those beyond M or N may hold anything.
      if (kMajor_ || rows > 64 - kLineStep) return;
      WG_UNROLL
      for (int i = 0; i < kCount; ++i)
        ptx::copyAsyncIf(i * kLineStep >= rows, target + i * kLineStep * 128, square.start, 0);
      ptx::copyAsyncIf(hangs && word() * kLineStep >= rows, overhang, square.start, 0);
    });
  }

  // Pulls the next `blocks` stages into L2.
  WG_DEVICE void prefetch(int blocks, Lines lines) const {
    LineLoader ahead = *this;
    WG_ROLLED
    for (int block = 0; block < blocks; ++block) {
      ahead.forEachSquare(lines.count, [&](const Square& square, int) {
        if (word() < kCount && word() * kLineStep < square.rows && square.cols > 0)
          ptx::prefetchToL2(square.start + word() * step_);
      });
    }
  }

 private:
  // 64 rows of 64 elements, with what is left of the operand from this thread's first line on.
  struct Square {
    const char* start;
    int rows, cols;

    WG_DEVICE void move(bool down, int64_t step) {
      start += down ? kCount * step : 128;
      rows -= down ? 64 : 0;
      cols -= down ? 0 : 64;
    }
  };

  static WG_DEVICE int line() { return threadIdx.x % kThreads / 8; }
  static WG_DEVICE int word() { return threadIdx.x % 8; }

  // Visits the squares of the next stage.
  template <class F>
  WG_DEVICE void forEachSquare(int lines, F f) {
    Square square = next_;
    WG_ROLLED
    for (int first = 0; first < lines; first += 64, square.move(kMajor_, step_)) f(square, first);
    next_.move(!kMajor_, step_);
  }

  const bool kMajor_, shifted_;
  const int64_t step_;
  Square next_;
};

// Run by every thread of the producer warpgroup.
class LineProducer {
 public:
  static constexpr int kArrivals = LineLoader::kThreads;

  WG_DEVICE LineProducer(const Params& p, const StageRing& ring) : p_(p), ring_(ring) {}

  template <class Begin>
  WG_DEVICE void load(const Tile& tile, Begin begin) {
    const auto loader = [&](Operand operand, int start) {
      return LineLoader(TileSource(p_, operand, operand.kMajor, tile, start, kStageDepth), operand.kMajor);
    };
    LineLoader a = loader(operandA(p_), tile.row), b = loader(operandB(p_), tile.col);
    begin([&] {
      const int blocks = lesser<int>(tile.kBlocks, p_.prefetchBlocks);
      if (tile.row == 0) b.prefetch(blocks, Lines::ofB(p_.shared));
      if (tile.col == 0) a.prefetch(blocks, Lines::ofA(p_.shared));
    });
    WG_ROLLED
    for (int block = 0; block < tile.kBlocks; ++block, ring_.advance()) {
      ring_.waitEmpty();
      b.load(ring_.address(), Lines::ofB(p_.shared));
      a.load(ring_.address(), Lines::ofA(p_.shared));
      ptx::arriveAfterCopies(ring_.full());
      // There is no spare warp to let the next kernel in.
      if (block + 1 == lesser<int>(tile.kBlocks, ring_.stages)) awaitPreviousKernel();
    }
  }

  WG_DEVICE void close() {
    ptx::commitCopies();
    ptx::waitCopies<0>();
  }

 private:
  const Params& p_;
  StageRing ring_;
};

// One of the `Threads` consumer threads that work on a tile. `team` tells their barrier from that of another
// tile.
template <int Threads>
class LineShifter {
 public:
  WG_DEVICE LineShifter(const Params& p, const Tile& tile, int team) : p_(p), team_(team) {
    const auto shiftOf = [&](Operand operand, int start) {
      return TileSource(p, operand, operand.kMajor, tile, start, kStageDepth).shiftOf(line());
    };
    aShift_ = shiftOf(operandA(p), tile.row);
    bShift_ = shiftOf(operandB(p), tile.col);
  }

  WG_DEVICE void operator()(uint32_t stage) const {
    if (p_.a.alignment < 16) shift(stage, Lines::ofA(p_.shared), aShift_);
    if (p_.b.alignment < 16) shift(stage, Lines::ofB(p_.shared), bShift_);
    ptx::fenceForTma();
    ptx::syncTeam<Threads>(team_);
  }

 private:
  static constexpr int kLineStep = Threads / 8, kCount = 64 / kLineStep;

  static WG_DEVICE int line() { return threadIdx.x % Threads / 8; }

  static WG_DEVICE void shift(uint32_t stage, Lines lines, uint32_t bytes) {
    const int word = threadIdx.x % 8;
    uint32_t own = stage + lines.word(line(), word);
    uint32_t next = stage + (word < 7 ? lines.word(line(), word + 1) : lines.overhang(line()));
    const uint32_t nextPitch = word < 7 ? 128 : 16;
    WG_ROLLED
    for (int left = lines.count - line(); left > 0; left -= 64, own += 64 * 128, next += 64 * nextPitch) {
      uint4 low[kCount], high[kCount];
      WG_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const int ahead = i * kLineStep < left ? i * kLineStep : 0;
        low[i] = ptx::loadShared128(own + ahead * 128);
        high[i] = ptx::loadShared128(next + ahead * nextPitch);
      }
      __syncwarp();
      WG_UNROLL
      for (int i = 0; i < kCount; ++i) {
        if (i * kLineStep < left)
          ptx::storeShared(own + i * kLineStep * 128, shiftBytes(low[i], high[i], bytes));
      }
    }
  }

  const Params& p_;
  const int team_;
  uint32_t aShift_, bShift_;
};

}  // namespace warpgemm
