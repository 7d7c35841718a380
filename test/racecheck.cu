// A correct ring of one stage, in the forms that our Hopper kernels use, to show which of them racecheck can
// follow.
//
//   nvcc -arch=sm_90a -std=c++17 -Ikernels test/racecheck.cu -o ring
//   compute-sanitizer --tool racecheck ./ring FORM
#include <cstdio>
#include <cstdlib>

#include "ptx/cp_async.cuh"
#include "ptx/grid.cuh"
#include "ptx/mbarrier.cuh"
#include "ptx/shared.cuh"

using namespace warpgemm;

constexpr int kLaps = 8;

// The bits of FORM. With none, every lane stores plainly and arrives for itself.
constexpr int kByCopies = 1;  // the stage is filled by cp.async, which arrives when it lands
constexpr int kOneLane = 2;   // one lane releases the stage for its warp, after __syncwarp()
constexpr int kMapped = 4;    // the release goes to the barrier's address in the cluster

__global__ void ring(const uint32_t* source, uint32_t* total, int form) {
  const uint32_t full = ptx::sharedBase(), empty = full + 8, lane = threadIdx.x % 32,
                 slot = full + 128 + 4 * lane;
  if (threadIdx.x == 0) ptx::initBarrier(full, 32), ptx::initBarrier(empty, form & kOneLane ? 1 : 32);
  __syncthreads();
  for (int lap = 0; lap < kLaps; ++lap) {
    if (threadIdx.x < 32) {
      ptx::waitBarrier(empty, lap % 2 ^ 1);
      if (form & kByCopies) {
        ptx::copyElementAsync<4>(slot, source + lap, 4);
        ptx::arriveAfterCopies(full);
      } else {
        ptx::storeShared(slot, source[lap]);
        ptx::arrive(full);
      }
    } else {
      ptx::waitBarrier(full, lap % 2);
      atomicAdd(total, ptx::loadShared32(slot));
      __syncwarp();
      if (form & kOneLane && lane > 0) continue;
      form& kMapped ? ptx::arriveRemoteIf(true, ptx::inBlock(empty, 0)) : ptx::arrive(empty);
    }
  }
}

int main(int, char** arguments) {
  uint32_t words[kLaps + 1] = {1, 2, 3, 4, 5, 6, 7, 8, 0}, *device;
  cudaMalloc(&device, sizeof words);
  cudaMemcpy(device, words, sizeof words, cudaMemcpyHostToDevice);
  ring<<<1, 64, 256>>>(device, device + kLaps, atoi(arguments[1]));
  cudaMemcpy(words, device, sizeof words, cudaMemcpyDeviceToHost);
  printf("total %u, expected %d\n", words[kLaps], 36 * 32);
  return words[kLaps] != 36 * 32;
}
