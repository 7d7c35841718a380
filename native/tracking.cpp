#include "tracking.h"

#include <algorithm>

#include "failure.h"

namespace warpgemm {

bool startsTracking(const Sequence& sequence) {
  const auto any = [](const auto& items, auto holds) {
    return std::any_of(items.begin(), items.end(), holds);
  };
  return !sequence.tracked &&
         (any(sequence.buffers, [](const BufferRef& buffer) { return buffer->tracked; }) ||
          any(sequence.flows, [](const Flow& flow) { return flow.checks; }));
}

void track(Sequence& sequence, Queue& queue) {
  for (const BufferRef& buffer : sequence.buffers) {
    if (!buffer->tracked) queue.clearStatus(buffer);
    buffer->tracked = true;
  }
  for (const Flow& flow : sequence.flows)
    track(flow, [&](size_t i) -> Launch& { return sequence.launches[i]; });
  sequence.tracked = true;
}

void checkStatus(const Buffer& buffer) {
  uint32_t faults = 0;
  buffer.queue->download({reinterpret_cast<char*>(&faults), DType::i32,
                          reinterpret_cast<char*>(buffer.status()), DType::i32, 1});
  if (faults == 0) return;
  if (faults & kRanksDisagree)
    throw Failure("ERR_DISTRIBUTED",
                  "this matrix was computed from a collective in which the ranks disagreed on the call, a "
                  "shape or a dtype");
  if (faults & kRankLost)
    throw Failure("ERR_DISTRIBUTED",
                  "this matrix was computed from a collective that failed, because a rank died or did not "
                  "arrive within the timeout");
  throw Failure(
      "ERR_INDEX",
      faults & kBadOffsets
          ? "this matrix was computed from a groupedGemm whose offsets did not rise from 0 to at most its "
            "number of rows"
          : "this matrix was computed from a take or a groupedGemm with a row index that was out of range");
}

}  // namespace warpgemm
