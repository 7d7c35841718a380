// Kernels that measure the hardware's limits: one that only reads, and one that does nothing.
#include <cuda_runtime.h>

#include "overlap.cuh"
#include "probes.h"

namespace warpgemm {
namespace {

constexpr int kThreads = 256, kInFlight = 4;

__device__ unsigned sink;

__global__ void __launch_bounds__(kThreads) readWords(const uint4* words, size_t count) {
  const size_t first = size_t{blockIdx.x} * kThreads * kInFlight + threadIdx.x;
  unsigned digest = 0;
  WG_UNROLL
  for (int i = 0; i < kInFlight; ++i) {
    const uint4 word = words[lesser(first + i * kThreads, count - 1)];
    digest ^= word.x ^ word.y ^ word.z ^ word.w;
  }
  awaitPreviousKernel();  // after the loads, as in a product that does not depend on the one before
  if (digest == 0x9e3779b9) sink = digest;  // keeps the loads
}

__global__ void nothing() {}

}  // namespace

cudaError_t launchRead(cudaStream_t stream, const void* data, size_t bytes) {
  const size_t count = greater<size_t>(bytes / 16, 1);
  cudaLaunchAttribute overlap;
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  cudaFuncAttributes attributes;
  if (const cudaError_t status = cudaFuncGetAttributes(&attributes, readWords)) return status;
  const cudaLaunchConfig_t config{dim3(ceilDiv<size_t>(count, kThreads * kInFlight)),
                                  dim3(kThreads),
                                  0,
                                  stream,
                                  &overlap,
                                  attributes.ptxVersion >= 90};
  return cudaLaunchKernelEx(&config, readWords, static_cast<const uint4*>(data), count);
}

cudaError_t launchNothing(cudaStream_t stream) {
  return cudaLaunchKernel(reinterpret_cast<const void*>(nothing), 1, 32, nullptr, 0, stream);
}

}  // namespace warpgemm
