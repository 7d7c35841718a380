// What a build without CUDA has in its place.
#include "devices.h"
#include "failure.h"

namespace warpgemm {

CudaInfo probeCuda() { return {}; }

std::shared_ptr<Queue> openCudaQueue(int) {
  throw Failure("ERR_DEVICE", "this build of warpgemm has no CUDA code");
}

uintptr_t cudaStreamOf(Queue&) { return 0; }

}  // namespace warpgemm
