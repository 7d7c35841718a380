#include "nccl/agreement.h"
#include "params.h"

namespace warpgemm::nccl {
namespace {

__global__ void stake(Claim* own, uint64_t digest, const uint32_t* status, Alarm* alarm) {
  *own = {digest, status ? *status : 0};
  alarm->started = alarm->started + 1;
}

__global__ void compare(Claim* all, int ranks, Claim* own, Alarm* alarm) {
  uint64_t faults = 0;
  bool differ = false;
  for (int rank = 0; rank < ranks; ++rank)
    faults |= all[rank].faults, differ |= all[rank].digest != own->digest;
  // An aborted exchange leaves the claims of earlier calls.
  if (differ && !alarm->lost) alarm->disagreed = 1;
  own->faults = faults;
}

__global__ void judge(const Claim* own, Alarm* alarm, uint32_t* status) {
  *status = alarm->disagreed ? kRanksDisagree : alarm->lost ? kRankLost : uint32_t(own->faults);
  alarm->finished = alarm->started;
}

}  // namespace

void stakeClaim(Claim* own, uint64_t digest, const uint32_t* status, Alarm* alarm, cudaStream_t stream) {
  stake<<<1, 1, 0, stream>>>(own, digest, status, alarm);
}

void compareClaims(Claim* all, int ranks, Claim* own, Alarm* alarm, cudaStream_t stream) {
  compare<<<1, 1, 0, stream>>>(all, ranks, own, alarm);
}

void passVerdict(const Claim* own, Alarm* alarm, uint32_t* status, cudaStream_t stream) {
  judge<<<1, 1, 0, stream>>>(own, alarm, status);
}

}  // namespace warpgemm::nccl
