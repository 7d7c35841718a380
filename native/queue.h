// One JavaScript thread's ordered queue on one device.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "transfer.h"

namespace warpgemm {

class Queue;

// Storage on a device, in whole 16-byte words. Dropping the last reference frees it in queue order.
struct Buffer {
  char* data;
  size_t bytes;
  Queue* queue;
  bool tracked = false;  // its status word (kernels/status.h) is kept up to date

  // The word follows the data.
  static size_t withStatus(size_t bytes) { return (ceilDiv<size_t>(bytes, 16) + 1) * 16; }
  uint32_t* status() const { return reinterpret_cast<uint32_t*>(data + withStatus(bytes) - 16); }
};
using BufferRef = std::shared_ptr<Buffer>;

// A point in a queue. Any thread may wait for it.
struct Fence {
  virtual ~Fence() = default;
  virtual void wait() = 0;
};
using FenceRef = std::shared_ptr<Fence>;

struct TensorMapSpec {
  DType dtype;
  bool tf32;  // rounds as it loads
  uint64_t extents[5], strideBytes[4];
  uint32_t box[5];
  std::optional<Patches> patches;  // makes it a map of images, whose box is a run of pixels
  uint32_t promotion;              // a miss fills 32 << promotion bytes of L2
};

// The views of a launch.
enum Role { kA, kB, kOut, kC, kBias, kOffsets, kRows, kAAnnex, kBAnnex, kRoles };

struct Range {
  const char *begin, *end;

  bool overlaps(const Range& other) const { return begin < other.end && other.begin < end; }
};

struct Launch {
  const void* kernel;
  uint32_t blocks, threads, cluster, sharedBytes;
  bool overlaps;         // may start before the previous kernel ends
  uint32_t earlyBlocks;  // for Params::earlyBlocks, unless that kernel writes an operand
  Range ranges[kRoles];
  Params params;
};

// What one operation reads and writes.
struct Flow {
  Buffer* out;
  Buffer* inputs[kMaxOperands];  // may be null; `out` is among them unless all of it is overwritten
  bool checks;                   // it reads indices that the host has not seen
  size_t first, end;             // its launches
};

// Recorded launches, with the buffers that they use.
struct Sequence {
  std::vector<Launch> launches;
  std::vector<BufferRef> buffers, scratch;
  std::vector<Flow> flows;
  bool tracked = false;            // all its buffers are
  std::shared_ptr<void> compiled;  // the device's own form, if it has one
};

class Queue : public std::enable_shared_from_this<Queue> {
 public:
  // A call blocks while more than kMarks * kLaunchesPerMark launches are unfinished.
  static constexpr size_t kLaunchesPerMark = 64, kMarks = 8;

  virtual ~Queue() = default;

  // With `idle`, no queued work still uses the memory, so it can be filled at once.
  virtual BufferRef allocate(size_t bytes, bool idle) = 0;
  virtual void clearStatus(const BufferRef& buffer) = 0;
  virtual void trim() = 0;
  struct Usage {
    size_t inUse, cached;
  };
  virtual Usage usage() = 0;

  // Sets the launch's kernel. Returns false if this device cannot run it.
  virtual bool resolve(const std::string& kernel, Launch& launch) = 0;
  virtual void encode(const TensorMapSpec&, void*, TensorMap&) {}
  virtual void submit(const Launch& launch, const std::vector<BufferRef>& buffers) = 0;
  virtual void compile(Sequence&) {}
  virtual void replay(const std::shared_ptr<Sequence>& sequence) = 0;

  // These bypass the queue and return when the data has moved.
  virtual void upload(const Transfer& transfer) = 0;
  virtual void download(const Transfer& transfer) = 0;

  virtual FenceRef fence() = 0;
  virtual void finish() { fence()->wait(); }
  // Drops work that has not started, where the device allows it. The thread is going away.
  virtual void abandon() {}

  // Device time between two stamps, in seconds, once the later one has passed.
  virtual FenceRef stamp() { return fence(); }
  virtual double elapsed(Fence& from, Fence& to) = 0;

  // Scratch for one operation. Successive operations share it, since they run in order.
  const BufferRef& scratch(size_t bytes) {
    if (workspace_ && bytes <= workspace_->bytes) return workspace_;
    if (!scratch_ || scratch_->bytes < bytes) {
      scratch_.reset();
      scratch_ = allocate(bytes, false);
    }
    return scratch_;
  }
  void dropScratch() { scratch_.reset(); }

  void throttle(size_t launches) {
    unmarked_ += launches;
    if (unmarked_ < kLaunchesPerMark) return;
    unmarked_ = 0;
    marks_.push_back(fence());
    if (marks_.size() > kMarks) takeMark()->wait();
  }

  // Once this has passed, half the queue's depth is free. Null if it already is.
  FenceRef room() { return marks_.size() > kMarks / 2 ? marks_[marks_.size() - 1 - kMarks / 2] : nullptr; }

 protected:
  BufferRef workspace_;  // scratch that is there however full the device is

 private:
  FenceRef takeMark() {
    FenceRef oldest = std::move(marks_.front());
    marks_.pop_front();
    return oldest;
  }

  BufferRef scratch_;
  std::deque<FenceRef> marks_;
  size_t unmarked_ = 0;
};

}  // namespace warpgemm
