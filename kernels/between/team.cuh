// The operations of this folder on a GPU. A team is a part of a warp, or else the whole block.
#pragma once

#include "between/map.h"
#include "between/norm.h"
#include "between/pick.h"
#include "between/softmax.h"
#include "between/top.h"
#include "overlap.cuh"
#include "ptx/shared.cuh"
#include "store/strips.cuh"

namespace warpgemm {

struct Team {
  const uint32_t size, member;
  const uint32_t lanes;  // of this warp that have a tile

  // Every member gets the same bits.
  template <class State, class Merge>
  WG_DEVICE State merge(State state, Merge merge) const {
    __shared__ State ofWarps[32];
    const auto mergeLanes = [&](uint32_t count) {
      WG_ROLLED
      for (uint32_t step = 1; step < count; step *= 2) state = merge(state, from(threadIdx.x ^ step, state));
    };
    mergeLanes(lesser(size, 32u));
    if (size <= 32) return from(threadIdx.x - member, state);
    if (member % 32 == 0) ofWarps[member / 32] = state;
    __syncthreads();
    state = ofWarps[member & (size / 32 - 1)];
    mergeLanes(size / 32);
    return from(0, state);
  }

  // The rest is for a team that is the whole block.
  template <class T>
  WG_DEVICE T* buffer(uint32_t) const {
    return reinterpret_cast<T*>(ptx::sharedMemory());
  }

  // The sum of the counts of earlier members, and in `total` that of all. The team meets here.
  WG_DEVICE uint32_t scan(uint32_t count, uint32_t& total) const {
    __shared__ uint32_t ofWarps[32];
    total = 0;
    if (!__syncthreads_or(count)) return 0;
    const uint32_t upToHere = sumUpToLane(count), lane = member % 32;
    if (lane == 31) ofWarps[member / 32] = upToHere;
    __syncthreads();
    const uint32_t ofWarp = lane < size / 32 ? ofWarps[lane] : 0, upToWarp = sumUpToLane(ofWarp);
    total = __shfl_sync(~0u, upToWarp, 31);
    return __shfl_sync(~0u, upToWarp - ofWarp, member / 32) + upToHere - count;
  }

  // Leaves the `best` of `count` keys first, in order, and zeros where there are too few. A bitonic sort.
  template <class Key>
  WG_DEVICE void sortFalling(Key* keys, uint32_t count, uint32_t best) const {
    const uint32_t length = 2u << (31 - __clz((greater(count, best) - 1) | 1));
    for (uint32_t i = count + member; i < length; i += size) keys[i] = 0;
    for (uint32_t run = 2; run <= length; run *= 2) {
      for (uint32_t gap = run / 2; gap > 0; gap /= 2) {
        __syncthreads();
        for (uint32_t pair = member; pair < length / 2; pair += size) {
          const uint32_t i = 2 * pair - (pair & (gap - 1));
          const Key x = keys[i], y = keys[i + gap];
          if ((x < y) == !(i & run)) keys[i] = y, keys[i + gap] = x;
        }
      }
    }
    __syncthreads();
  }

 private:
  template <class State>
  WG_DEVICE State from(uint32_t lane, State own) const {
    struct Words {
      uint32_t at[sizeof(State) / 4];
    };
    auto words = bitCast<Words>(own);
    WG_UNROLL
    for (uint32_t& word : words.at) word = __shfl_sync(lanes, word, lane);
    return bitCast<State>(words);
  }
};

template <class Work>
struct TeamPerTile {
  static WG_DEVICE void run(const Params& p) {
    const uint32_t teamBits = __ffs(p.team) - 1;
    const uint32_t index = blockIdx.x * (blockDim.x >> teamBits) + (threadIdx.x >> teamBits);
    const Team team{p.team, threadIdx.x & (p.team - 1), __ballot_sync(~0u, index < p.schedule.tiles)};
    const Tile tile = locateTile(p.schedule, index, 1, p.schedule.tileN);
    awaitPreviousKernel();
    if (index < p.schedule.tiles) Work::run(p, tile, team);
  }
};

template <class Config, template <class, class> class Op>
using Configured =
    Op<std::conditional_t<Config::sumBytes == 8, double, float>, Share<Config::tileN, Config::group>>;

template <class Config>
using ArithmeticMap = TeamPerTile<Map<Configured<Config, Arithmetic>>>;
template <class Config>
using TakeMap = TeamPerTile<Map<Configured<Config, Take>>>;
template <class Config>
using TotalRows = TeamPerTile<Rows<Configured<Config, Total>>>;
template <class Config>
using SoftmaxRows = TeamPerTile<Rows<Configured<Config, Softmax>>>;
template <class Config>
using NormRows = TeamPerTile<Rows<Configured<Config, Norm>>>;
template <class Config>
using TopRows = TeamPerTile<Configured<Config, Top>>;
template <class Config>
using PickRows = TeamPerTile<Configured<Config, Pick>>;

}  // namespace warpgemm
