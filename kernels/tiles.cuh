// The tiles of a product kernel's launch: those of scheduler.h or, in entries that are `grouped`, of
// groups.h.
#pragma once

#include "groups.h"
#include "overlap.cuh"
#include "store/strips.cuh"

namespace warpgemm {

template <class Config>
struct PlainTiles {
  const Params& p;

  WG_DEVICE explicit PlainTiles(const Params& p) : p(p) {}
  WG_DEVICE uint32_t count() const { return p.schedule.tiles; }
  WG_DEVICE Tile locate(uint32_t index, ClusterPlace place = {}) const {
    return locateProductTile(p, index, Config::tileM, Config::tileN, place);
  }
};

// Used by whole warps, which read the offsets 32 at a time.
template <class Config>
class GroupTiles {
 public:
  // Bad offsets leave no tiles. status.h reports them.
  WG_DEVICE explicit GroupTiles(const Params& p) : p_(p) {
    awaitOperands(p);
    bool ordered = true;
    uint32_t own = 0;
    _Pragma("unroll 4") for (int index = laneIndex(); index <= p.offsets.cols; index += 32) {
      const Group group = Group::at(p, index);
      ordered &= group.isOrdered();
      own += group.tiles(p.schedule, Config::tileM);
    }
    count_ = __all_sync(~0u, ordered) ? __shfl_sync(~0u, sumUpToLane(own), 31) : 0;
  }

  WG_DEVICE uint32_t count() const { return count_; }

  // For rising numbers below count().
  WG_DEVICE Tile locate(uint32_t index, ClusterPlace = {}) {
    for (;; firstGroup_ += 32) {
      const uint32_t own = Group::at(p_, firstGroup_ + laneIndex()).tiles(p_.schedule, Config::tileM);
      const uint32_t end = firstTile_ + sumUpToLane(own), beyond = __ballot_sync(~0u, index < end);
      if (beyond) {
        const int lane = __ffs(beyond) - 1;
        const uint32_t number = index - __shfl_sync(~0u, end - own, lane);
        return Group::at(p_, firstGroup_ + lane).tile(p_, number, Config::tileM, Config::tileN);
      }
      firstTile_ = __shfl_sync(~0u, end, 31);
    }
  }

 private:
  const Params& p_;
  uint32_t count_, firstTile_ = 0;
  int firstGroup_ = 0;
};

template <class Config>
using Tiles = std::conditional_t<Config::grouped, GroupTiles<Config>, PlainTiles<Config>>;

}  // namespace warpgemm
