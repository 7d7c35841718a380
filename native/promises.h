// Promises that are settled from our own threads, so that waiting takes neither the event loop nor libuv's
// pool.
#pragma once

#include <napi.h>

#include <functional>
#include <unordered_map>

#include "task_thread.h"

namespace warpgemm {

class Promises {
 public:
  explicit Promises(Napi::Env env);

  // Runs `job` on `thread` and resolves with `result`, which is kept alive until then.
  Napi::Promise run(TaskThread& thread, Napi::Value result, std::function<void()> job);

  // Call once the threads have stopped.
  void close() { pending_.clear(); }

 private:
  struct Pending {
    Napi::Promise::Deferred deferred;
    Napi::ObjectReference result;
  };
  struct Outcome {
    uint64_t ticket;
    std::exception_ptr error;
  };

  static void settle(Napi::Env env, Napi::Function, Promises* self, Outcome* outcome);

  Napi::TypedThreadSafeFunction<Promises, Outcome, settle> channel_;
  std::unordered_map<uint64_t, Pending> pending_;
  uint64_t tickets_ = 0;
};

}  // namespace warpgemm
