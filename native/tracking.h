// Keeps the status words of kernels/status.h, from the moment that a buffer might depend on a bad index.
#pragma once

#include "queue.h"

namespace warpgemm {

// Has the launches of `flow` update its output's word, if they need to. `launchAt(i)` is launch number i.
template <class LaunchAt>
void track(const Flow& flow, LaunchAt launchAt) {
  Status status{};
  bool needed = flow.checks || flow.out->tracked;
  for (int i = 0; i < kMaxOperands; ++i) {
    if (flow.inputs[i] && flow.inputs[i]->tracked) status.inputs[i] = flow.inputs[i]->status(), needed = true;
  }
  // The first launch takes over the inputs' words, and any later one that reads indices adds what it finds.
  uint32_t* const out = needed ? flow.out->status() : nullptr;
  status.out = out;
  for (size_t i = flow.first; i < flow.end; ++i) {
    Params& p = launchAt(i).params;
    p.status = i == flow.first ? status : p.offsets.data || p.rows.data ? Status{out, {out}} : Status{};
  }
  flow.out->tracked |= needed && flow.first < flow.end;
}

// One replay feeds the next, so once any buffer of a sequence is tracked, all must be.
bool startsTracking(const Sequence& sequence);
void track(Sequence& sequence, Queue& queue);

// Throws what the buffer's word reports. Work that writes it must have finished.
void checkStatus(const Buffer& buffer);

}  // namespace warpgemm
