// A thread's copies of up to `Count` 16-byte words from global to shared memory. sm_75 has no cp.async, so
// there the words wait in registers until land() is called.
#pragma once

#include "ptx/cp_async.cuh"
#include "ptx/shared.cuh"
#include "realign.cuh"

namespace warpgemm {

template <int Count, bool ThroughL1 = false>
class WordCopies {
 public:
  // Unless the word is `Whole`, only `bytes` of it count, and the rest arrives as zeros.
  template <bool Whole>
  WG_DEVICE void start(int i, uint32_t destination, const char* source, int bytes) {
    if constexpr (WG_TURING) {
      words_[i] = Whole || bytes > 0 ? __ldcg(reinterpret_cast<const uint4*>(source)) : uint4{};
    } else if constexpr (ThroughL1) {
      ptx::copyElementAsync<16>(destination, source, bytes);
    } else if constexpr (Whole) {
      ptx::copyAsync(destination, source);
    } else {
      ptx::copyAsync(destination, source, bytes);
    }
  }

  WG_DEVICE void land(int i, uint32_t destination, int bytes) const {
    if constexpr (WG_TURING)
      ptx::storeSharedIf(true, destination, bytes < 16 ? keepBytes(words_[i], bytes) : words_[i]);
  }

 private:
  uint4 words_[WG_TURING ? Count : 1];
};

}  // namespace warpgemm
