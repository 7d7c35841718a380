// Describes the driver and its GPUs without creating a context on any of them.
#include "cuda/runtime.h"
#include "devices.h"

namespace warpgemm {

CudaInfo probeCuda() {
  CudaInfo info;
  info.archs = WARPGEMM_ARCHS;
  info.runtimeVersion = CUDART_VERSION;
  cudaDriverGetVersion(&info.driverVersion);
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count)) {
    info.error = cudaGetErrorName(status);
    return info;
  }
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp gpu;
    check(cudaGetDeviceProperties(&gpu, ordinal), "describing a GPU");
    const auto attribute = [&](cudaDeviceAttr which) {
      int value;
      check(cudaDeviceGetAttribute(&value, which, ordinal), "describing a GPU");
      return value;
    };
    info.gpus.push_back({gpu.name, gpu.major * 10 + gpu.minor, gpu.multiProcessorCount,
                         int(gpu.sharedMemPerBlockOptin), int(gpu.sharedMemPerMultiprocessor),
                         gpu.l2CacheSize, attribute(cudaDevAttrClockRate), double(gpu.totalGlobalMem),
                         2e3 * attribute(cudaDevAttrMemoryClockRate) * gpu.memoryBusWidth / 8});
  }
  return info;
}

}  // namespace warpgemm
