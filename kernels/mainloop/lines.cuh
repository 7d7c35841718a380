// Operands that TMA cannot read, because their rows start anywhere, for the Hopper family.
//
// In either major order, a stage is a list of swizzled 128-byte lines. The producers (line_producer.cuh) copy
// into each line the aligned words that cover it, and the one word too many to an overhang after the last
// line. The consumers (line_shifter.cuh) then shift every line into place while the Tensor Cores work on the
// stage before.
#pragma once

#include "params.h"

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

}  // namespace warpgemm
