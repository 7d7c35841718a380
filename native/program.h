// A plan in native form: launches that lack only their addresses and scalars.
#pragma once

#include <napi.h>

#include <optional>

#include "queue.h"

namespace warpgemm {

struct Arguments {
  static constexpr int kOperands = kMaxOperands, kScratch = kOperands;

  double alpha, beta;
  std::vector<BufferRef> buffers = std::vector<BufferRef>(kOperands + 1);
  size_t offsets[kOperands + 1] = {};  // in bytes
};

class Program {
 public:
  // `plan` is lib/plan/step.ts's Steps.
  Program(Queue& queue, Napi::Object plan);

  // Queues the launches, or appends them to `recording`.
  void run(Arguments& arguments, Sequence* recording);

  size_t launches() const { return steps_.size(); }

  Queue& queue;

 private:
  // Where one view of a launch gets its address.
  struct Binding {
    View Params::*view;
    TensorMap Params::*map;
    Role role;
    size_t slot, offset, reach;  // bytes from the operand's start to the view's, and from there to its end
    std::optional<TensorMapSpec> mapSpec;
  };
  struct Step {
    Launch launch;
    bool takesScalars;
    std::vector<Binding> bindings;
  };

  static Step parseStep(Queue& queue, Napi::Object source);
  void bind(Step& step, const Arguments& arguments);

  std::vector<Step> steps_;
  size_t scratchBytes_, outBytes_;
  bool checks_;
};

}  // namespace warpgemm
