// Programmatic dependent launch and clusters. Before sm_90, launches do not overlap and clusters hold one
// block.
#pragma once

#include "params.h"

namespace warpgemm::ptx {

WG_DEVICE void allowNextKernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Every kernel calls this before it reads or writes global memory: it may have started while the previous
// one was still running. Prefetching into L2 earlier is safe, because later writes update L2.
WG_DEVICE void awaitPreviousKernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  allowNextKernel();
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
