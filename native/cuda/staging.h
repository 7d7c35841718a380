// Transfers between pageable host memory and a GPU. Several threads convert chunks into or out of pinned
// slots while the copy engine moves others.
#pragma once

#include <condition_variable>
#include <mutex>

#include "cuda/runtime.h"
#include "queue.h"

namespace warpgemm {

class Staging {
 public:
  explicit Staging(int ordinal) : ordinal_(ordinal) {}

  void upload(const Transfer& transfer, cudaStream_t stream);
  void download(const Transfer& transfer, cudaStream_t stream);

 private:
  struct Slot {
    Owned<void*, cudaFreeHost> memory;
    Event idle;  // recorded after its last copy
  };

  template <class Move>
  void forEachChunk(const Transfer& transfer, Move move);
  Slot take();
  void giveBack(Slot slot);

  const int ordinal_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::deque<Slot> free_;
  int made_ = 0;
};

}  // namespace warpgemm
