// The process's worker threads for CPU kernels and transfers.
#pragma once

#include <cstddef>
#include <functional>

namespace warpgemm::cpu {

// WARPGEMM_THREADS, or else the number of cores that the process may use.
int threadCount();

// Runs body(0) to body(count - 1) on up to `threads` threads, and rethrows the first exception. The caller
// takes part, so a call makes progress even while others occupy the pool.
void parallelFor(size_t count, int threads, const std::function<void(size_t)>& body);

}  // namespace warpgemm::cpu
