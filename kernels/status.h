// Errors that only the device can find. A buffer that may be affected has a status word, which every launch
// that writes the buffer brings up to date from its own checks and from the words of its inputs.
#pragma once

#include "groups.h"

namespace warpgemm {

// What worker `first` of `step` finds wrong with the launch's offsets and row indices.
WG_INLINE uint32_t findFaults(const Params& p, int first, int step) {
  uint32_t faults = 0;
  for (int index = first; p.offsets.data && index <= p.offsets.cols; index += step) {
    if (!Group::at(p, index).isOrdered()) faults |= kBadOffsets;
  }
  const uint32_t* indices = reinterpret_cast<const uint32_t*>(p.rows.data);
  // Rows beyond the last offset are not gathered.
  int64_t count = indices ? int64_t{p.rows.rows} * p.rows.cols : 0;
  if (p.offsets.data) count = lesser<int64_t>(count, Group::at(p, p.offsets.cols).start);
  for (int64_t i = first; i < count; i += step) faults |= indices[i] >= uint32_t(p.a.rows) ? kBadRow : 0;
  return faults;
}

WG_INLINE void writeStatus(const Status& status, uint32_t faults) {
  WG_UNROLL
  for (const uint32_t* input : status.inputs) faults |= input ? *input : 0;
  *status.out = faults;
}

}  // namespace warpgemm
