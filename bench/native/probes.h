#pragma once

#include <cuda_runtime_api.h>

namespace warpgemm {

// Reads the bytes once. `data` is aligned to 16 bytes.
cudaError_t launchRead(cudaStream_t stream, const void* data, size_t bytes);
cudaError_t launchNothing(cudaStream_t stream);

}  // namespace warpgemm
