// A 16-bit operand from a tile's first element on, in its own major order: what cp.async loaders start from.
#pragma once

#include "scheduler.h"

namespace warpgemm {

struct TileSource {
  const char* first;
  int64_t pitch;  // in bytes
  int rows, cols;

  WG_DEVICE TileSource(const Params& p, Operand operand, bool kMajor, const Tile& tile, int start, int tileK)
      : pitch(2 * (kMajor ? operand.freeStride : operand.kStride)) {
    const int k = tile.kBlock * tileK, depth = lesser(tile.kBlocks * tileK, p.a.cols - k);
    const uint16_t* matrix = matrixAt<uint16_t>(p, operand.view, tile.batch);
    first = reinterpret_cast<const char*>(matrix + (kMajor ? k : start)) + (kMajor ? start : k) * pitch;
    rows = kMajor ? operand.extent - start : depth;
    cols = kMajor ? depth : operand.extent - start;
  }

  // Bytes by which a row starts into a 16-byte word. Rows 8 apart have the same shift.
  WG_DEVICE uint32_t shiftOf(int row) const {
    return (reinterpret_cast<uintptr_t>(first) + row * pitch) % 16;
  }
};

// How many bytes of a 16-byte word to read, when `elements` are left from its start on.
WG_DEVICE int bytesWithin(int elements) { return 2 * lesser(greater(elements, 0), 8); }

}  // namespace warpgemm
