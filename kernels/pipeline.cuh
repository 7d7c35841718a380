// What passes between the producer and the consumers of a Hopper block: stages of operands, and tile numbers.
#pragma once

#include "ptx/grid.cuh"
#include "ptx/mbarrier.cuh"
#include "ptx/shared.cuh"
#include "store/strips.cuh"

namespace warpgemm {

// The first kilobyte of shared memory.
struct Control {
  static constexpr uint32_t kBytes = 1024;
  // A producer is at most `stages` tiles ahead of any consumer, so with at most 24 stages a slot of the
  // mailbox is read long before it is written again and needs no barrier for that.
  static constexpr uint32_t kSlots = 32;

  static WG_DEVICE uint32_t full(uint32_t stage) { return ptx::sharedBase() + stage * 8; }
  static WG_DEVICE uint32_t empty(uint32_t stage) { return full(stage) + 192; }
  static WG_DEVICE uint32_t posted(uint32_t slot) { return full(slot) + 384; }
  static WG_DEVICE uint32_t partials(uint32_t warp) { return full(warp) + 640; }
  static WG_DEVICE uint32_t turn(uint32_t consumer) { return full(consumer) + 768; }
  static WG_DEVICE uint32_t mail(uint32_t slot) { return ptx::sharedBase() + 896 + slot * 4; }

  // Called by one whole warp. `releases` warps, over the cluster, must be done with a stage before it is
  // refilled.
  static WG_DEVICE void init(uint32_t releases) {
    const uint32_t lane = laneIndex();
    if (lane < 24) ptx::initBarrier(full(lane), 1), ptx::initBarrier(empty(lane), releases);
    if (lane < 16) ptx::initBarrier(partials(lane), 1);
    if (lane < 2) ptx::initBarrier(turn(lane), 4);
    ptx::initBarrier(posted(lane), 1);
    ptx::publishBarriers();
  }
};

// Blocks that receive each other's multicasts.
WG_DEVICE uint32_t sharingBlocks(const Params& p) { return p.schedule.clusterM * p.schedule.clusterN; }

// A position in the ring of stages.
struct StageRing {
  const Params& p;
  uint32_t stage = 0, parity = 0;

  WG_DEVICE uint32_t address() const {
    return ptx::sharedBase() + Control::kBytes + stage * p.shared.stageBytes;
  }
  WG_DEVICE void waitFull() const { ptx::waitBarrier(Control::full(stage), parity); }
  WG_DEVICE void waitEmpty() const { ptx::waitBarrier(Control::empty(stage), parity ^ 1); }

  WG_DEVICE void advance() {
    if (++stage == p.shared.stages) stage = 0, parity ^= 1;
  }

  WG_DEVICE void skip(uint32_t count) {
    const uint32_t laps = (stage + count) / p.shared.stages;
    stage += count - laps * p.shared.stages;
    parity ^= laps & 1;
  }
};

// Called by a whole warp: tells every producer that writes to a stage, one per lane, that the warp has read
// it.
class StageRelease {
 public:
  WG_DEVICE explicit StageRelease(const Params& p)
      : signals_(laneIndex() < sharingBlocks(p)),
        barriers_(ptx::inBlock(Control::empty(0),
                               signals_ && p.schedule.clusterK == 1 ? laneIndex() : ptx::clusterRank())) {}

  WG_DEVICE void operator()(uint32_t stage, bool now) const {
    ptx::arriveRemoteIf(signals_ && now, barriers_ + stage * 8);
  }

 private:
  const bool signals_;
  const uint32_t barriers_;
};

// The tiles of one cluster. The first is its own number; the rest are claimed from a global counter, so a
// cluster that starts late, because other work held its SMs, simply takes fewer. No cluster waits for
// another.
struct TileFeed {
  const Params& p;
  uint32_t index = ptx::clusterIndex();
  uint32_t taken = 0;

  WG_DEVICE bool done() const { return index >= p.schedule.tiles; }
  WG_DEVICE bool persistent() const { return ptx::clusterCount() < p.schedule.tiles; }

  // Each tile leads to one claim, so the counter wraps to zero with the launch's last.
  WG_DEVICE uint32_t claim() const { return atomicInc(p.schedule.counter, p.schedule.tiles - 1); }

  // Called by the producer of the cluster's first block with what it claimed.
  WG_DEVICE void post(uint32_t claimed) const {
    const uint32_t slot = taken % Control::kSlots, next = ptx::clusterCount() + claimed;
    WG_ROLLED
    for (uint32_t rank = 1; rank < sharingBlocks(p); ++rank) {
      const uint32_t barrier = ptx::inBlock(Control::posted(slot), rank);
      ptx::arriveExpectingRemote(barrier, sizeof next);
      ptx::sendRemote(ptx::inBlock(Control::mail(slot), rank), barrier, next);
    }
    ptx::storeShared(Control::mail(slot), next);
    ptx::arrive(Control::posted(slot));
  }

  WG_DEVICE void advance() {
    index = p.schedule.tiles;
    if (!persistent()) return;
    const uint32_t slot = taken % Control::kSlots;
    ptx::waitBarrier(Control::posted(slot), taken++ / Control::kSlots & 1);
    index = ptx::loadShared32(Control::mail(slot));
  }
};

}  // namespace warpgemm
