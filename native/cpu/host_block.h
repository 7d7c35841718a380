// The memory of the CPU device.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

namespace warpgemm {

// Hundreds of results can wait in the queue. Large ones get pages of their own, which take no memory until
// they are written, where malloc would hand out pages that are already resident.
constexpr size_t kMappedBytes = size_t{1} << 20;

// For memory that is about to be written for the first time, where page faults take longer than the writing.
inline void preferHugePages(char* data, size_t bytes) {
  constexpr uintptr_t kPage = 4096;
  const size_t lead = -reinterpret_cast<uintptr_t>(data) % kPage;
  if (bytes >= kMappedBytes) madvise(data + lead, (bytes - lead) / kPage * kPage, MADV_HUGEPAGE);
}

// Aligned to 64 bytes. Null if there is no memory.
inline char* allocateHostBlock(size_t bytes) {
  if (bytes < kMappedBytes) return static_cast<char*>(std::aligned_alloc(64, (bytes / 64 + 1) * 64));
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  preferHugePages(static_cast<char*>(data), bytes);
  return static_cast<char*>(data);
}

inline void freeHostBlock(char* data, size_t bytes) {
  if (bytes < kMappedBytes) return std::free(data);
  munmap(data, bytes);
}

}  // namespace warpgemm
