// The batch coordinates of a TMA box.
#pragma once

#include "ptx/tma.cuh"

namespace warpgemm {

// A broadcast axis has extent 1 in the tensor map, so its coordinate is always 0.
WG_DEVICE ptx::BatchIndex tmaBatchIndex(const Params& p, const View& view, uint32_t batch) {
  ptx::BatchIndex index{};
  if (p.batchAxes == 0) return index;
  WG_UNROLL
  for (int axis = 0; axis < kTmaBatchAxes; ++axis) {
    const int coordinate = p.batchShape[axis].peel(batch);
    index.at[axis] = view.batchStrides[axis] ? coordinate : 0;
  }
  return index;
}

}  // namespace warpgemm
