// Barriers in shared memory that count arrivals and bytes (sm_90 and later). "Remote" addresses come from
// inBlock().
#pragma once

#include "params.h"

namespace warpgemm::ptx {

WG_DEVICE void initBarrier(uint32_t barrier, uint32_t arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

WG_DEVICE void publishBarriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

WG_DEVICE void arrive(uint32_t barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

WG_DEVICE void arriveRemoteIf(bool condition, uint32_t barrier) {
  asm volatile(
      "{.reg .pred p; setp.ne.b32 p, %1, 0; @p mbarrier.arrive.shared::cluster.b64 _, [%0];}" ::"r"(barrier),
      "r"(int{condition})
      : "memory");
}

WG_DEVICE void arriveExpecting(uint32_t barrier, uint32_t bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

WG_DEVICE void arriveExpectingRemote(uint32_t barrier, uint32_t bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cluster.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

// Returns once the phase of this parity is complete. On a new barrier, parity 1 counts as complete.
WG_DEVICE void waitBarrier(uint32_t barrier, uint32_t parity) {
  asm volatile(
      "{.reg .pred done; retry: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra "
      "retry;}" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

// Stores into another block and counts the bytes on that block's barrier.
WG_DEVICE void sendRemote(uint32_t address, uint32_t barrier, uint32_t value) {
  asm volatile(
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %2, [%1];" ::"r"(address),
      "r"(barrier), "r"(value)
      : "memory");
}

WG_DEVICE void sendRemote(uint32_t address, uint32_t barrier, const float* four) {
  asm volatile(
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%2, %3, %4, %5}, [%1];" ::"r"(
          address),
      "r"(barrier), "f"(four[0]), "f"(four[1]), "f"(four[2]), "f"(four[3])
      : "memory");
}

}  // namespace warpgemm::ptx
