// Copies contiguous rows that start anywhere to rows that start on 16 bytes: `a` to `out` and, in the same
// launch, `b` to `c`. A destination row longer than its source is padded with zeros.
#pragma once

#include "dtype.h"
#include "overlap.cuh"
#include "ptx/global.cuh"
#include "realign.cuh"
#include "scheduler.h"

namespace warpgemm {

template <class Config>
struct Repack {
  static constexpr int kWords = Config::tileN / Config::threads;

  static WG_DEVICE void run(const Params& p) {
    const bool second = blockIdx.x >= p.repack[0].blocks;
    const RepackJob& job = p.repack[second];
    const View &from = second ? p.b : p.a, &to = second ? p.c : p.out;
    const uint32_t first =
        (blockIdx.x - (second ? p.repack[0].blocks : 0)) * Config::threads * kWords + threadIdx.x;
    const int size = job.elementBytes;

    const char* source[kWords];
    char* target[kWords];
    int sourceBytes[kWords], targetBytes[kWords];
    WG_UNROLL
    for (int i = 0; i < kWords; ++i) {
      uint32_t batch = first + i * Config::threads;
      const bool inside = batch < job.words;
      const int64_t byte = int64_t{job.rowWords.peel(batch)} * 16, row = job.rows.peel(batch);
      const auto left = [&](const View& view) {
        return inside ? int(lesser<int64_t>(int64_t{view.cols} * size - byte, 16)) : 0;
      };
      source[i] = from.data + (batchOffset(p, from, batch) + row * from.rowStride) * size + byte;
      target[i] = to.data + (batchOffset(p, to, batch) + row * to.rowStride) * size + byte;
      sourceBytes[i] = left(from);
      targetBytes[i] = left(to);
      if (blockIdx.x < p.prefetchBlocks && sourceBytes[i] > 0) ptx::prefetchToL2(source[i]);
    }
    awaitPreviousKernel();

    UnalignedLoad loads[kWords];
    WG_UNROLL
    for (int i = 0; i < kWords; ++i) loads[i].fetch(source[i], sourceBytes[i]);
    WG_UNROLL
    for (int i = 0; i < kWords; ++i) {
      uint4 word = loads[i].value(UnalignedLoad::shiftOf(source[i]), sourceBytes[i]);
      if (targetBytes[i] == 16) {
        ptx::storeWord(target[i], word);
        continue;
      }
      WG_ROLLED
      for (int byte = 0; byte < targetBytes[i]; ++byte, word = shiftBytes(word, word, 1))
        target[i][byte] = char(word.x);
    }
  }
};

}  // namespace warpgemm
