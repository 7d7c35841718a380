// Spreads a helper's work over the pool.
#pragma once

#include "cpu/thread_pool.h"
#include "params.h"

namespace warpgemm::cpu {

constexpr size_t kElementsPerTask = 1 << 16;

// Calls body(begin, end) on ranges of `count` items of `size` elements each.
template <class F>
void forRanges(size_t count, size_t size, F body) {
  const size_t step = ceilDiv(kElementsPerTask, size);
  parallelFor(ceilDiv(count, step), threadCount(),
              [&](size_t task) { body(task * step, lesser((task + 1) * step, count)); });
}

template <class F>
void forEachTile(const Params& p, size_t elements, F doTile) {
  forRanges(p.schedule.tiles, elements, [&](size_t begin, size_t end) {
    for (size_t index = begin; index < end; ++index) doTile(p, index);
  });
}

}  // namespace warpgemm::cpu
