// The CPU product. Threads take tiles of the output. For each block of K, a thread packs both operands and
// runs the macro-kernel over them; sums stay in its own buffer until the epilogue, so they are rounded once.
#include <algorithm>
#include <vector>

#include "coded.h"
#include "cpu/kernels.h"
#include "cpu/micro_kernel.h"
#include "cpu/pack.h"
#include "cpu/thread_pool.h"
#include "groups.h"

namespace warpgemm::cpu {
namespace {

constexpr int kPanelBytes = 1024;          // of K: a panel of B then stays in L1
constexpr double kFlopsPerTask = 1 << 21;  // below this, waking another thread costs more than it saves

// Cache-line aligned scratch that a thread keeps between tiles.
template <class T, int Slot>
T* threadBuffer(size_t count) {
  struct alignas(64) Line {
    char bytes[64];
  };
  thread_local std::vector<Line> lines;
  lines.resize(greater(lines.size(), ceilDiv(count * sizeof(T), sizeof(Line))));
  return reinterpret_cast<T*>(lines.data());
}

// Each row of `a` takes `aPitch` elements of its panel.
template <class Micro, int RowStride, int KStride>
WG_INLINE void macroKernel(const typename Micro::Sum* a, int aPitch, const typename Micro::Sum* b, int rows,
                           int cols, int depth, typename Micro::Sums* sums) {
  for (int col = 0; col < cols; col += Micro::kCols) {
    for (int row = 0; row < rows; row += Micro::kRows, ++sums) {
      if (rows - row > 2) {
        Micro::template run<Micro::kRows, RowStride, KStride>(a + row * aPitch, b + col * depth, depth,
                                                              *sums);
      } else {
        Micro::template run<2, RowStride, KStride>(a + row * aPitch, b + col * depth, depth, *sums);
      }
    }
  }
}

// `sums` are the tile's micro-tiles, column by column.
template <class Micro>
WG_INLINE void sumTile(const Params& p, const Tile& tile, int rows, int cols, typename Micro::Sums* sums) {
  using Sum = typename Micro::Sum;
  constexpr int kDepth = kPanelBytes / sizeof(Sum);
  constexpr int kPitch = kDepth + 64 / sizeof(Sum);  // spreads rows over the cache's sets
  const Operand a = operandA(p), b = operandB(p);
  const int rowPanels = ceilDiv(rows, Micro::kRows), colPanels = ceilDiv(cols, Micro::kCols);
  Sum* const aPanels = threadBuffer<Sum, 0>(rowPanels * Micro::kRows * kPitch);
  Sum* const bPanels = threadBuffer<Sum, 1>(colPanels * Micro::kCols * kDepth);

  for (int i = 0; i < rowPanels * colPanels; ++i) {
    sums[i] = {{}, tile.row + i % rowPanels * Micro::kRows, tile.col + i / rowPanels * Micro::kCols};
  }

  const int64_t aOffset = batchOffset(p, p.a, tile.batch) + tile.row * a.freeStride;
  const int64_t bOffset = batchOffset(p, p.b, tile.batch) + tile.col * b.freeStride;
  for (int k = 0; k < p.a.cols && !tile.blank && p.a.rows > 0; k += kDepth) {
    const int depth = lesser(kDepth, p.a.cols - k);
    if (sizeOf(p.b.dtype) == 1) {
      memset(bPanels + (colPanels - 1) * Micro::kCols * depth, 0, sizeof(Sum) * Micro::kCols * depth);
      for (int col = 0; col < cols; ++col) {
        Sum* const line = bPanels + col / Micro::kCols * Micro::kCols * depth + col % Micro::kCols;
        decodeRun(p, b, tile.batch, tile.col + col, k, depth, line, Micro::kCols);
      }
      for (int row = 0; row < rowPanels * Micro::kRows; ++row)
        decodeRun(p, a, tile.batch, gatheredRow(p, tile, tile.row + row), k, depth, aPanels + row * kPitch,
                  1);
      macroKernel<Micro, kPitch, 1>(aPanels, kPitch, bPanels, rows, cols, depth, sums);
      continue;
    }
    packPanels<Micro::kCols>(b, bOffset + k * b.kStride, cols, depth, bPanels);
    roundIfTf32(p.tf32, bPanels, colPanels * Micro::kCols * depth);
    // The micro-kernel reads `a` one element at a time, so it is packed in its own major order.
    const bool byRows = a.kStride == 1 || p.patches.images;
    if (p.patches.images)
      packPatches<Micro::kRows, kPitch>(p, tile.row, rows, k, depth, aPanels);
    else if (byRows)
      packRows<Micro::kRows, kPitch>(a, aOffset + k, rows, depth, aPanels);
    else
      packPanels<Micro::kRows>(a, aOffset + k * a.kStride, rows, depth, aPanels);
    roundIfTf32(p.tf32, aPanels, rowPanels * Micro::kRows * (byRows ? kPitch : depth));
    byRows ? macroKernel<Micro, kPitch, 1>(aPanels, kPitch, bPanels, rows, cols, depth, sums)
           : macroKernel<Micro, 1, Micro::kRows>(aPanels, depth, bPanels, rows, cols, depth, sums);
  }
}

template <class Micro>
WG_INLINE void multiplyTile(const Params& p, const Tile& tile) {
  using Sums = typename Micro::Sums;
  const int rows = lesser(p.schedule.tileM, tile.rowEnd - tile.row),
            cols = lesser(p.schedule.tileN, p.b.cols - tile.col);
  const int count = ceilDiv(rows, Micro::kRows) * ceilDiv(cols, Micro::kCols);
  Sums* const sums = threadBuffer<Sums, 2>(count * (1 + p.gated));
  for (int half = 0; half <= p.gated; ++half)
    sumTile<Micro>(p, halfOf(p, tile, half), rows, cols, sums + half * count);
  const auto finish = [&](auto& halves) WG_INLINED {
    applyEpilogue(p, tile, halves);
    storeFragment(p, tile.batch, tile.rowEnd, halves[0]);
  };
  for (int i = 0; i < count; ++i) {
    if (p.gated) {
      Sums halves[2] = {sums[i], sums[count + i]};
      finish(halves);
    } else {
      finish(reinterpret_cast<Sums(&)[1]>(sums[i]));
    }
  }
}

template <int VectorBytes, int Rows>
WG_INLINE void multiplyTileOfAnyType(const Params& p, const Tile& tile) {
  // Sums of i8 are exact in FP64.
  if (p.a.dtype == DType::f64 || p.a.dtype == DType::i8)
    return multiplyTile<MicroKernel<double, VectorBytes, Rows>>(p, tile);
  multiplyTile<MicroKernel<float, VectorBytes, Rows>>(p, tile);
}

__attribute__((flatten)) void portableTile(const Params& p, const Tile& tile) {
  multiplyTileOfAnyType<16, 6>(p, tile);
}

#ifdef __x86_64__
__attribute__((flatten, target("avx2,fma"))) void avx2Tile(const Params& p, const Tile& tile) {
  multiplyTileOfAnyType<32, 6>(p, tile);
}

__attribute__((flatten, target("avx512f,avx512bw,avx512vl,fma"))) void avx512Tile(const Params& p,
                                                                                  const Tile& tile) {
  multiplyTileOfAnyType<64, 12>(p, tile);
}
#endif

// As tiles.cuh numbers them.
class Tiles {
 public:
  explicit Tiles(const Params& p) : p_(p) {
    for (int index = 0; p.offsets.data && index <= p.offsets.cols; ++index) {
      const Group group = Group::at(p, index);
      ordered_ &= group.isOrdered();
      starts_.push_back(starts_.back() + group.tiles(p.schedule, p.schedule.tileM));
    }
  }

  size_t count() const { return !p_.offsets.data ? p_.schedule.tiles : ordered_ ? starts_.back() : 0; }

  Tile locate(uint32_t index) const {
    const Schedule& s = p_.schedule;
    if (!p_.offsets.data) return locateProductTile(p_, index, s.tileM, s.tileN);
    const int group = std::upper_bound(starts_.begin(), starts_.end(), index) - starts_.begin() - 1;
    return Group::at(p_, group).tile(p_, index - starts_[group], s.tileM, s.tileN);
  }

 private:
  const Params& p_;
  std::vector<uint32_t> starts_{0};
  bool ordered_ = true;
};

template <void (*MultiplyTile)(const Params&, const Tile&)>
void product(const Params& p) {
  const Schedule& s = p.schedule;
  const double tileFlops = 2.0 * greater(lesser(s.tileM, p.out.rows), 8) *
                           greater(lesser(s.tileN, p.out.cols), 32) * (p.a.cols + 8.0);
  const size_t step = size_t(std::ceil(kFlopsPerTask / tileFlops));
  const Tiles tiles(p);
  parallelFor(ceilDiv(tiles.count(), step), threadCount(), [&](size_t task) {
    for (size_t i = task * step; i < lesser((task + 1) * step, tiles.count()); ++i)
      MultiplyTile(p, tiles.locate(i));
  });
}

}  // namespace

Kernel findProduct(const std::string& name) {
#ifdef __x86_64__
  if (name == "cpu_avx512" && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
    return product<avx512Tile>;
  if (name == "cpu_avx2" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return product<avx2Tile>;
#endif
  return name == "cpu_portable" ? product<portableTile> : nullptr;
}

}  // namespace warpgemm::cpu
