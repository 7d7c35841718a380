// One operand of the mma.sync family: its way from global memory into a swizzled tile, and on into fragments.
#pragma once

#include "ptx/cp_async.cuh"
#include "ptx/shared.cuh"
#include "realign.cuh"
#include "scheduler.h"
#include "store/strips.cuh"

namespace warpgemm {

// A tile of `Extent` (M or N) by `Depth` (K) 16-bit elements, kept in the operand's own major order as rows
// of 16-byte words. The swizzle spreads any 8 neighbouring rows over all banks.
template <int Extent, int Depth, bool KMajor>
struct MmaTile {
  static constexpr bool kKMajor = KMajor;
  static constexpr int kExtent = Extent, kDepth = Depth;
  static constexpr int kRows = KMajor ? Extent : Depth, kWords = (KMajor ? Depth : Extent) / 8;
  static constexpr uint32_t kBytes = Extent * Depth * 2;

  static WG_DEVICE uint32_t offset(int row, int word) {
    constexpr int kPeriod = lesser(kWords, 8);
    return (row * kWords + (word ^ row / (8 / kPeriod) % kPeriod)) * 16;
  }

  // This lane's row address for the 16x16 block at (first, 0). The four 8x8 matrices come in the order that
  // mma wants: the free axis first for A, K first for B.
  template <bool IsA>
  static WG_DEVICE uint32_t laneOffset(int first) {
    const int matrix = laneIndex() / 8, line = laneIndex() % 8;
    const int free = first + (IsA ? matrix % 2 : matrix / 2) * 8, k = (IsA ? matrix / 2 : matrix % 2) * 8;
    return KMajor ? offset(free + line, k / 8) : offset(k + line, free / 8);
  }

  // The 16x16 block `block` places along the free axis and `step` along K from the one at `lane`.
  static WG_DEVICE void loadFragment(uint32_t (&fragment)[4], uint32_t tile, uint32_t lane, int block,
                                     int step) {
    const int down = KMajor ? block : step, across = KMajor ? step : block;
    ptx::loadMatrices<!KMajor>(fragment, tile + (lane ^ across * 32) + down * 16 * kWords * 16);
  }
};

// A thread's words of successive tiles along K. Aligned operands go by cp.async. With `Realign` they may
// start anywhere and pass through registers: request() fetches them, and deposit() shifts them into the tile.
// Unless a tile is known to be `Whole`, what lies beyond the operand arrives as zeros.
template <class Layout, int Threads, bool Realign>
class MmaLoader {
  static constexpr int kRowStep = Threads / Layout::kWords, kCount = ceilDiv(Layout::kRows, kRowStep);
  static_assert(Threads % Layout::kWords == 0 && (Layout::kRows % kRowStep == 0 || kCount == 1));

 public:
  WG_DEVICE MmaLoader(const Params& p, Operand operand, uint32_t batch, int start, int k, int kEnd)
      : pitch_(2 * (Layout::kKMajor ? operand.freeStride : operand.kStride)) {
    const int col = word() * 8;
    const int firstRow = (Layout::kKMajor ? start : k) + row(),
              firstCol = (Layout::kKMajor ? k : start) + col;
    source_ = reinterpret_cast<const char*>(matrixAt<uint16_t>(p, operand.view, batch) + firstCol) +
              firstRow * pitch_;
    rowsLeft_ = (Layout::kKMajor ? operand.extent : kEnd) - firstRow;
    colsLeft_ = (Layout::kKMajor ? kEnd : operand.extent) - firstCol;
  }

  // Starts part `part` of `Parts` of the next tile.
  template <bool Whole, int Parts>
  WG_DEVICE void request(uint32_t tile, int part) {
    WG_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (i * Parts / kCount != part || idle()) continue;
      if constexpr (Realign) {
        loads_[i].fetch(source(i), bytes<Whole>(i));
      } else if constexpr (Whole) {
        ptx::copyAsync(destination(tile, i), source(i));
      } else {
        ptx::copyAsync(destination(tile, i), source(i), bytes<Whole>(i));
      }
    }
  }

  template <bool Whole>
  WG_DEVICE void deposit(uint32_t tile) {
    if constexpr (Realign) {
      WG_UNROLL
      for (int i = 0; i < kCount; ++i) {
        if (idle()) continue;
        ptx::storeShared(destination(tile, i),
                         loads_[i].value(UnalignedLoad::shiftOf(source(i)), bytes<Whole>(i)));
      }
    }
    source_ += tileStep();
    (Layout::kKMajor ? colsLeft_ : rowsLeft_) -= Layout::kDepth;
  }

  // Pulls the first `tiles` tiles into L2.
  WG_DEVICE void prefetch(int tiles) const {
    if (idle() || word() % 4 != 0) return;
    WG_ROLLED
    for (int tile = 0, k = 0; tile < tiles; ++tile, k += Layout::kDepth) {
      WG_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const bool inside =
            i * kRowStep < rowsLeft_ - (Layout::kKMajor ? 0 : k) && colsLeft_ > (Layout::kKMajor ? k : 0);
        if (inside) ptx::prefetchToL2(source(i) + tile * tileStep());
      }
    }
  }

 private:
  static WG_DEVICE int row() { return threadIdx.x / Layout::kWords; }
  static WG_DEVICE int word() { return threadIdx.x % Layout::kWords; }
  static WG_DEVICE bool idle() { return kRowStep > Layout::kRows && row() >= Layout::kRows; }

  static WG_DEVICE uint32_t destination(uint32_t tile, int i) {
    constexpr int kPeriod = greater(8 / kRowStep, 1);  // words after which the swizzle repeats
    return tile + Layout::offset(row() + i % kPeriod * kRowStep, word()) +
           i / kPeriod * kPeriod * Threads * 16;
  }

  WG_DEVICE const char* source(int i) const { return source_ + i * kRowStep * pitch_; }
  WG_DEVICE int64_t tileStep() const { return Layout::kDepth * (Layout::kKMajor ? 2 : pitch_); }

  template <bool Whole>
  WG_DEVICE int bytes(int i) const {
    if (Whole) return 16;
    return i * kRowStep < rowsLeft_ ? 2 * lesser(greater(colsLeft_, 0), 8) : 0;
  }

  const char* source_;
  const int64_t pitch_;
  int rowsLeft_, colsLeft_;
  UnalignedLoad loads_[Realign ? kCount : 1];
};

}  // namespace warpgemm
