// What all threads share on one GPU: the memory pool, the pinned slots and the loaded kernels.
#pragma once

#include <atomic>
#include <optional>
#include <unordered_map>

#include "cuda/staging.h"

namespace warpgemm {

class Gpu {
 public:
  struct Kernel {
    const void* function;
    bool overlaps;  // its code waits for the previous kernel itself
  };

  // Lives until the process ends.
  static Gpu& open(int ordinal);

  void select() const { check(cudaSetDevice(ordinal_), "selecting the GPU"); }
  std::optional<Kernel> kernel(const std::string& name);

  char* allocate(size_t bytes, cudaStream_t stream);
  void free(char* data, size_t bytes, cudaStream_t stream) noexcept;
  void trim();
  Queue::Usage usage();

  Staging staging;

 private:
  explicit Gpu(int ordinal);

  const int ordinal_;
  size_t totalBytes_;
  cudaMemPool_t pool_;
  std::atomic<size_t> inUse_{0};
  std::mutex mutex_;
  std::unordered_map<std::string, Kernel> kernels_;
};

void encodeTensorMap(const TensorMapSpec& spec, void* data, TensorMap& map);

}  // namespace warpgemm
