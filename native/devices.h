// Finding and opening devices.
#pragma once

#include <functional>

#include "queue.h"

namespace warpgemm {

struct GpuInfo {
  std::string name;
  int arch, multiprocessors, sharedBytesPerBlock, sharedBytesPerSm, l2Bytes, clockKilohertz;
  double memoryBytes, bytesPerSecond;
};

struct CudaInfo {
  std::string archs;  // that this addon was built for; empty without CUDA
  int driverVersion = 0, runtimeVersion = 0;
  std::string error;  // CUDA's name for why it found no GPU
  std::vector<GpuInfo> gpus;
};

CudaInfo probeCuda();
std::shared_ptr<Queue> openCudaQueue(int ordinal);
uintptr_t cudaStreamOf(Queue& queue);

std::shared_ptr<Queue> openCpuQueue();
size_t hostMemoryBytes();
// Runs launches that a queue from openCpuQueue() resolved, at once and outside its order.
void runOnThisThread(const Sequence& sequence);
// Runs `task` in the order of a queue from openCpuQueue().
void submitHostTask(Queue& queue, std::function<void()> task);

}  // namespace warpgemm
