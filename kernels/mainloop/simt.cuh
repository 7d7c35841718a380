// The tiled SIMT family: register micro-tiles over double-buffered shared memory, for any strides.
#pragma once

#include "epilogue.h"
#include "overlap.cuh"
#include "patches.h"
#include "ptx/shared.cuh"
#include "tiles.cuh"

namespace warpgemm {

// A thread's quads of successive tiles along K. In shared memory a tile is always [Depth][Extent], widened to
// Sum. A quad of patches never spans two taps.
template <class Sum, int Extent, int Depth, int Threads, bool KMajor, bool FromPatches = false>
class SimtLoader {
  static constexpr int kQuadsPerRow = (KMajor ? Depth : Extent) / 4, kRowStep = Threads / kQuadsPerRow;
  static constexpr int kCount = Extent * Depth / 4 / Threads;
  static_assert(kCount * Threads * 4 == Extent * Depth && Threads % kQuadsPerRow == 0);

 public:
  static constexpr int kPitch = Extent + 4;  // the padding spreads transposing stores over the banks

  WG_DEVICE SimtLoader(const Params& p, Operand operand, uint32_t batch, int start, int k, int kEnd)
      : p_(p),
        view_(operand.view),
        rowStride_(KMajor ? operand.freeStride : operand.kStride),
        colStride_(KMajor ? operand.kStride : operand.freeStride) {
    const int firstRow = (KMajor ? start : k) + row(), firstCol = (KMajor ? k : start) + col();
    firstRow_ = firstRow, k_ = firstCol;
    offset_ = batchOffset(p, view_, batch) + firstRow * rowStride_ + firstCol * colStride_;
    rowsLeft_ = (KMajor ? operand.extent : kEnd) - firstRow;
    colsLeft_ = (KMajor ? kEnd : operand.extent) - firstCol;
  }

  // `Whole`: the tile lies inside an aligned operand of type Sum, which needs no rounding.
  template <bool Whole>
  WG_DEVICE void fetch(bool tf32) {
    if constexpr (Whole) {
      WG_UNROLL
      for (int i = 0; i < kCount; ++i) quads_[i] = loadWholeQuad<Sum>(source<Sum>(i));
    } else {
      withKernelType<Sum>(view_.dtype, [&](auto element) {
        WG_UNROLL
        for (int i = 0; i < kCount; ++i) {
          using Element = decltype(element);
          if constexpr (FromPatches) {
            const Corner corner = Corner::of(p_.patches, firstRow_ + i * kRowStep);
            const Element* first = elementAt<Element>(p_, corner, Tap::of(p_.patches, k_));
            quads_[i] = first ? loadWholeQuad<Sum>(first) : Quad<Sum>{};
          } else {
            quads_[i] = loadPartialQuad<Sum>(source<Element>(i), colStride_,
                                             i * kRowStep < rowsLeft_ ? colsLeft_ : 0);
          }
        }
      });
      WG_UNROLL
      for (Quad<Sum>& quad : quads_) roundIfTf32(tf32, quad.at, 4);
    }
    offset_ += Depth * (KMajor ? (Whole ? 1 : colStride_) : rowStride_);
    (KMajor ? colsLeft_ : rowsLeft_) -= Depth;
    k_ += Depth;
  }

  WG_DEVICE void deposit(Sum* tile) const {
    WG_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if constexpr (KMajor) {
        WG_UNROLL
        for (int j = 0; j < 4; ++j) tile[(col() + j) * kPitch + row() + i * kRowStep] = quads_[i].at[j];
      } else {
        *reinterpret_cast<Quad<Sum>*>(&tile[(row() + i * kRowStep) * kPitch + col()]) = quads_[i];
      }
    }
  }

 private:
  static WG_DEVICE int row() { return threadIdx.x / kQuadsPerRow; }
  static WG_DEVICE int col() { return threadIdx.x % kQuadsPerRow * 4; }

  template <class Element>
  WG_DEVICE const Element* source(int i) const {
    return reinterpret_cast<const Element*>(view_.data) + offset_ + i * kRowStep * rowStride_;
  }

  const Params& p_;
  const View& view_;
  const int64_t rowStride_, colStride_;
  int64_t offset_;
  int rowsLeft_, colsLeft_, firstRow_, k_;
  Quad<Sum> quads_[kCount];
};

template <class Config>
class Simt {
  using Sum = std::conditional_t<Config::sumBytes == 8, double, float>;
  static constexpr int kDepth = Config::tileK, kRows = Config::threadM, kCols = Config::threadN;
  // A warp is 4 x 8 lanes. A lane's quads lie a whole warp apart, so that shared loads never conflict.
  using Sums = GridFragment<Sum, kRows, kCols, 4, 16, 32>;
  static constexpr int kWarpCols = Config::tileN / (8 * kCols);
  static_assert(Config::threads * kRows * kCols == Config::tileM * Config::tileN && kDepth % 2 == 0);

 public:
  static WG_DEVICE void run(const Params& p) {
    Tiles<Config> tiles(p);
    if (Config::grouped && blockIdx.x >= tiles.count()) return;
    const Tile tile = tiles.locate(blockIdx.x);
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    // Shared memory serves 16-byte loads fastest when neighbouring lanes form 2 x 2 squares.
    const int row = warp / kWarpCols * 4 * kRows + (lane / 16 * 2 + lane % 2) * 4;
    const int col = warp % kWarpCols * 8 * kCols + lane / 2 % 8 * 4;
    awaitOperands(p);

    // The main loops are most of the code, so both halves share them.
    Sums sums[1 + Config::gated] = {}, &latest = sums[Config::gated];
    WG_ROLLED
    for (int half = 0; half <= Config::gated; ++half) {
      if (half > 0) {
        __syncthreads();
        sums[0] = latest;
        latest = {};
      }
      withFlags([&](auto aKMajor, auto bKMajor)
                    WG_INLINED { multiply<aKMajor, bKMajor>(p, halfOf(p, tile, half), row, col, latest); },
                Config::patches || !p.a.transposed, Config::kMajorB || p.b.transposed);
    }
    WG_UNROLL
    for (Sums& each : sums) each.firstRow = tile.row + row, each.firstCol = tile.col + col;
    awaitPreviousKernel();
    applyEpilogue(p, tile, sums);
    storeFragment(p, tile.batch, tile.rowEnd, sums[0]);
  }

 private:
  template <bool AKMajor, bool BKMajor>
  static WG_DEVICE void multiply(const Params& p, const Tile& tile, int row, int col, Sums& sums) {
    using A = SimtLoader<Sum, Config::tileM, kDepth, Config::threads, AKMajor, Config::patches>;
    using B = SimtLoader<Sum, Config::tileN, kDepth, Config::threads, BKMajor>;
    constexpr int kASize = kDepth * A::kPitch, kStageSize = kASize + kDepth * B::kPitch;
    const int k = tile.kBlock * kDepth, kEnd = lesser(k + tile.kBlocks * kDepth, p.a.cols);
    A aLoader(p, operandA(p), tile.batch, tile.row, k, kEnd);
    B bLoader(p, operandB(p), tile.batch, tile.col, k, kEnd);

    Sum* const shared = reinterpret_cast<Sum*>(ptx::sharedMemory());
    int stage = kStageSize;
    const auto fetch = [&](auto whole) {
      aLoader.template fetch<whole>(p.tf32);
      bLoader.template fetch<whole>(p.tf32);
    };
    const auto swapStages = [&] {
      stage ^= kStageSize;
      aLoader.deposit(shared + stage);
      bLoader.deposit(shared + stage + kASize);
      __syncthreads();
    };

    Quad<Sum> a[2][kRows / 4], b[2][kCols / 4];
    const auto loadFragments = [&](int step) {
      const auto quadAt = [&](int index) {
        return *reinterpret_cast<const Quad<Sum>*>(shared + stage + index);
      };
      WG_UNROLL
      for (int i = 0; i < kRows / 4; ++i) a[step % 2][i] = quadAt(step * A::kPitch + row + i * 16);
      WG_UNROLL
      for (int j = 0; j < kCols / 4; ++j) b[step % 2][j] = quadAt(kASize + step * B::kPitch + col + j * 32);
    };

    const auto multiplyBlock = [&](auto whole) {
      fetch(whole);
      WG_UNROLL
      for (int step = 0; step < kDepth; ++step) {
        if (step == kDepth - 1) swapStages();
        loadFragments((step + 1) % kDepth);
        WG_UNROLL
        for (int r = 0; r < kRows; ++r) {
          WG_UNROLL
          for (int n = 0; n < kCols; ++n) {
            const int c = r % 2 ? kCols - 1 - n : n;  // to and fro, to reuse an operand register
            sums.at(r, c) += a[step % 2][r / 4].at[r % 4] * b[step % 2][c / 4].at[c % 4];
          }
        }
      }
    };

    fetch(std::false_type{});
    swapStages();
    loadFragments(0);

    const bool interior = tile.row + Config::tileM <= p.a.rows && tile.col + Config::tileN <= p.b.cols;
    const bool vectors = sizeOf(p.a.dtype) == sizeof(Sum) && holdsQuads<Sum>(p.a) && holdsQuads<Sum>(p.b);
    const int wholeBlocks = interior && vectors && !p.tf32 && !Config::patches ? (kEnd - k) / kDepth - 1 : 0;
    int block = 0;
    WG_ROLLED
    for (; block < wholeBlocks; ++block) multiplyBlock(std::true_type{});
    WG_ROLLED
    for (; block < tile.kBlocks; ++block) multiplyBlock(std::false_type{});
  }
};

}  // namespace warpgemm
