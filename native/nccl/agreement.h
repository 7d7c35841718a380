// NCCL takes it on trust that all ranks make the same call. So before each one the ranks exchange claims, and
// what is wrong with them reaches the result's status word (kernels/status.h).
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace warpgemm::nccl {

struct Claim {
  uint64_t digest;  // of the call, its shapes and its dtypes
  uint64_t faults;  // in the status word of this rank's input
};

// In host memory that the device can reach. Only one side writes each word.
struct Alarm {
  volatile uint32_t disagreed, lost;
  volatile uint32_t started, finished;  // the numbers of the last calls that the device began and ended
};

// `status` may be null.
void stakeClaim(Claim* own, uint64_t digest, const uint32_t* status, Alarm* alarm, cudaStream_t stream);
// Leaves the faults of all ranks in `own`.
void compareClaims(Claim* all, int ranks, Claim* own, Alarm* alarm, cudaStream_t stream);
void passVerdict(const Claim* own, Alarm* alarm, uint32_t* status, cudaStream_t stream);

}  // namespace warpgemm::nccl
