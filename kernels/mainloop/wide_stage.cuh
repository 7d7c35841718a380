// A warp's mma.sync products on one stage of FP64 operands or, if `Count` is not 0, of FP32 in that many
// pieces.
#pragma once

#include "mainloop/wide_tile.cuh"
#include "pieces.cuh"

namespace warpgemm {

template <class A, class B, int Count, int Run>
struct WideStage {
  const uint32_t aLane, bLane;

  // The warp starts at this row and column of the stage.
  WG_DEVICE WideStage(int row, int col)
      : aLane(A::template laneOffset<Run>(row)), bLane(B::template laneOffset<Run>(col)) {}

  template <class Sums>
  WG_DEVICE void multiply(uint32_t aTile, uint32_t bTile, Sums& sums) const {
    constexpr int kColumns = Sums::kWidth / 8;
    const auto readA = [&](auto& values, int free) { A::template read<Run>(values, aTile, aLane, free); };
    const auto readB = [&](auto& values, int free) { B::template read<Run>(values, bTile, bLane, free); };
    using Line = std::conditional_t<Count == 0, double[4], Pieces<greater(Count, 1)>>;
    const auto load = [](Line& line, auto read, int free) {
      if constexpr (Count == 0) {
        read(line, free);
      } else {
        float values[8];
        read(values, free);
        line.cut(values, kLift);
      }
    };

    Line columns[kColumns];
    WG_UNROLL
    for (int j = 0; j < kColumns; ++j) load(columns[j], readB, 8 * j);
    WG_UNROLL
    for (int i = 0; i < Sums::kCount; ++i) {
      Line rows[2];
      load(rows[0], readA, 16 * i);
      load(rows[1], readA, 16 * i + 8);
      if constexpr (Count == 0) {
        WG_UNROLL
        for (int j = 0; j < kColumns; ++j) ptx::mma(&sums.values[i][4 * j], rows, columns[j]);
      } else {
        float partial[4 * kColumns] = {};
        float* const target = Count == 1 ? sums.values[i] : partial;
        Line::forEachProduct(rows, [&](const uint32_t(&a)[4], int piece, int step, bool) {
          WG_UNROLL
          for (int j = 0; j < kColumns; ++j) {
            const uint32_t* b = &columns[j].words[piece][2 * step];
            ptx::mma<Line::kInput>(target + 4 * j, a, b[0], b[1]);
          }
        });
        WG_UNROLL
        for (int j = 0; j < 4 * kColumns && Count > 1; ++j) sums.values[i][j] += partial[j];
      }
    }
  }
};

}  // namespace warpgemm
