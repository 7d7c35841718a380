// The Tensor Memory Accelerator (sm_90 and later). A map of matrices has five axes, of which three are the
// batch's.
#pragma once

#include "patches.h"

namespace warpgemm::ptx {

struct BatchIndex {
  int at[kTmaBatchAxes];
};

#define WG_BOX(map, inner, outer, batch) \
  "l"(&map), "r"(inner), "r"(outer), "r"(batch.at[0]), "r"(batch.at[1]), "r"(batch.at[2])

WG_DEVICE void prefetchMap(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

WG_DEVICE void prefetchBox(const TensorMap& map, int inner, int outer, BatchIndex batch) {
  asm volatile("cp.async.bulk.prefetch.tensor.5d.L2.global [%0, {%1, %2, %3, %4, %5}];" ::WG_BOX(
      map, inner, outer, batch));
}

// For data that `streams`, L2 gives up its lines first. The usual policy is not evict_normal, which made
// products up to a quarter slower.
WG_DEVICE uint64_t cachePolicy(bool streams) {
  uint64_t first, usual;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
  asm("createpolicy.fractional.L2::evict_unchanged.b64 %0;" : "=l"(usual));
  return streams ? first : usual;
}

// A mask of several `blocks` delivers the box to the same address, and signals the same barrier, in each of
// them.
template <bool Multicast>
WG_DEVICE void loadBox(const TensorMap& map, int inner, int outer, BatchIndex batch, uint32_t destination,
                       uint32_t barrier, uint16_t blocks, uint64_t policy) {
#define WG_LOAD(variant, mask)                                                                       \
  asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes" variant \
               ".L2::cache_hint [%6], [%0, {%1, %2, %3, %4, %5}], [%7]" mask                         \
               ", %9;" ::WG_BOX(map, inner, outer, batch),                                           \
               "r"(destination), "r"(barrier), "h"(blocks), "l"(policy)                              \
               : "memory")
  if constexpr (Multicast) {
    WG_LOAD(".multicast::cluster", ", %8");
  } else {
    WG_LOAD("", "");
  }
#undef WG_LOAD
}

// The same for a run of pixels, each `tap` into its window, from a map of images.
template <bool Multicast>
WG_DEVICE void loadPixels(const TensorMap& map, Corner first, Tap tap, uint32_t destination, uint32_t barrier,
                          uint16_t blocks) {
#define WG_LOAD(variant, mask)                                                                              \
  asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes" variant \
               " [%5], [%0, {%1, %2, %3, %4}], [%6], {%7, %8}" mask ";" ::"l"(&map),                        \
               "r"(tap.channel), "r"(first.x), "r"(first.y), "r"(first.image), "r"(destination),            \
               "r"(barrier), "h"(uint16_t(tap.x)), "h"(uint16_t(tap.y)), "h"(blocks)                        \
               : "memory")
  if constexpr (Multicast) {
    WG_LOAD(".multicast::cluster", ", %9");
  } else {
    WG_LOAD("", "");
  }
#undef WG_LOAD
}

// Each call is one group for waitStoresRead().
WG_DEVICE void storeBox(const TensorMap& map, int inner, int outer, BatchIndex batch, uint32_t source) {
  asm volatile(
      "cp.async.bulk.tensor.5d.global.shared::cta.bulk_group [%0, {%1, %2, %3, %4, %5}], [%6];"
      "cp.async.bulk.commit_group;" ::WG_BOX(map, inner, outer, batch),
      "r"(source)
      : "memory");
}

#undef WG_BOX

// Returns once all but the latest `Pending` stores have read their shared memory.
template <int Pending>
WG_DEVICE void waitStoresRead() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

// Makes this thread's writes to shared memory visible to TMA and wgmma.
WG_DEVICE void fenceForTma() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

}  // namespace warpgemm::ptx
