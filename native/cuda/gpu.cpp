#include "cuda/gpu.h"

#include "registry.h"

namespace warpgemm {

Gpu& Gpu::open(int ordinal) {
  static std::mutex mutex;
  static auto* gpus = new std::unordered_map<int, Gpu*>;
  std::lock_guard lock(mutex);
  Gpu*& gpu = (*gpus)[ordinal];
  if (!gpu) gpu = new Gpu(ordinal);
  gpu->select();
  return *gpu;
}

Gpu::Gpu(int ordinal) : staging(ordinal), ordinal_(ordinal) {
  select();
  size_t freeBytes;
  check(cudaMemGetInfo(&freeBytes, &totalBytes_), "opening the GPU");
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = ordinal;
  check(cudaMemPoolCreate(&pool_, &properties), "creating the memory pool");
  uint64_t keep = UINT64_MAX;
  check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &keep), "creating the memory pool");
  // Otherwise an upload could be handed memory that queued products still use, and be made to wait for them.
  int mayWait = 0;
  check(cudaMemPoolSetAttribute(pool_, cudaMemPoolReuseAllowInternalDependencies, &mayWait),
        "creating the memory pool");
}

std::optional<Gpu::Kernel> Gpu::kernel(const std::string& name) {
  std::lock_guard lock(mutex_);
  if (const auto loaded = kernels_.find(name); loaded != kernels_.end()) return loaded->second;
  const auto compiled = cudaKernels().find(name);
  if (compiled == cudaKernels().end()) return std::nullopt;

  const void* function = reinterpret_cast<const void*>(compiled->second);
  cudaFuncAttributes attributes;
  int sharedLimit;
  check(cudaFuncGetAttributes(&attributes, function), "loading a kernel");
  check(cudaDeviceGetAttribute(&sharedLimit, cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal_),
        "loading a kernel");
  check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             sharedLimit - int(attributes.sharedSizeBytes)),
        "loading a kernel");
  return kernels_[name] = {function, attributes.ptxVersion >= 90};
}

char* Gpu::allocate(size_t bytes, cudaStream_t stream) {
  // The driver would map all that is free before it gave up.
  if (inUse_ + bytes > totalBytes_) check(cudaErrorMemoryAllocation, "allocating memory");
  void* data;
  check(cudaMallocFromPoolAsync(&data, Buffer::withStatus(bytes), pool_, stream), "allocating memory");
  inUse_ += bytes;
  return static_cast<char*>(data);
}

void Gpu::free(char* data, size_t bytes, cudaStream_t stream) noexcept {
  cudaSetDevice(ordinal_);
  cudaFreeAsync(data, stream);
  inUse_ -= bytes;
}

void Gpu::trim() { check(cudaMemPoolTrimTo(pool_, 0), "trimming the memory pool"); }

Queue::Usage Gpu::usage() {
  uint64_t reserved;
  check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrReservedMemCurrent, &reserved),
        "reading the memory pool");
  const size_t inUse = inUse_;
  return {inUse, reserved - lesser<size_t>(inUse, reserved)};
}

}  // namespace warpgemm
