// Programmatic dependent launch and clusters. Before sm_90, launches do not overlap and clusters hold one
// block.
#pragma once

#include "params.h"

namespace warpgemm::ptx {

WG_DEVICE void waitThenAllowNext() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// Drops what earlier kernels left in this SM's L1.
WG_DEVICE void acquireGlobal() {
#if __CUDA_ARCH__ >= 900
  asm volatile("fence.acquire.gpu;" ::: "memory");
#endif
}

// A barrier for the block's first `Threads` threads.
template <int Threads>
WG_DEVICE void syncFirst() {
  asm volatile("bar.sync 1, %0;" ::"n"(Threads) : "memory");
}

// A barrier between two warpgroups, at which one waits and the other only arrives.
template <int Barrier>
WG_DEVICE void syncPair() {
  asm volatile("bar.sync %0, 256;" ::"n"(Barrier) : "memory");
}

template <int Barrier>
WG_DEVICE void arrivePair() {
  asm volatile("bar.arrive %0, 256;" ::"n"(Barrier) : "memory");
}

WG_DEVICE uint32_t clusterRank() {
  uint32_t rank = 0;
#if __CUDA_ARCH__ >= 900
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
#endif
  return rank;
}

WG_DEVICE uint32_t clusterIndex() {
  uint32_t index = blockIdx.x;
#if __CUDA_ARCH__ >= 900
  asm("mov.u32 %0, %%clusterid.x;" : "=r"(index));
#endif
  return index;
}

WG_DEVICE uint32_t clusterCount() {
  uint32_t count;
  asm("mov.u32 %0, %%nclusterid.x;" : "=r"(count));
  return count;
}

WG_DEVICE void syncCluster() {
  asm volatile("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;" ::: "memory");
}

// The same shared address in block `rank` of the cluster.
WG_DEVICE uint32_t inBlock(uint32_t address, uint32_t rank) {
  uint32_t mapped;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address), "r"(rank));
  return mapped;
}

// True in one lane of the warp, always the same.
WG_DEVICE bool electOne() {
  uint32_t elected;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p;}" : "=r"(elected));
  return elected;
}

}  // namespace warpgemm::ptx
