// Everything that one JavaScript thread owns.
#pragma once

#include <map>

#include "handles.h"
#include "link.h"
#include "promises.h"
#include "queue.h"
#include "values.h"

namespace warpgemm {

// What capture() recorded, by queue.
using Graph = std::map<Queue*, std::shared_ptr<Sequence>>;

class Context {
 public:
  static constexpr int kCpu = -1;

  struct Device {
    std::shared_ptr<Queue> queue;
    TaskThread waiter;      // waits for fences and downloads
    TaskThread roomWaiter;  // apart, so that ready() is not held up behind a read
  };

  struct Connection {
    std::shared_ptr<Link> link;
    TaskThread waiter;
  };

  static void install(Napi::Env env);
  static Context& of(const Napi::CallbackInfo& info) { return *info.Env().GetInstanceData<Context>(); }

  // process.exit() skips cleanup hooks. Call this once CUDA or NCCL has started, so that it runs before their
  // own exit handlers.
  static int stopThreadsAtExit();

  // By GPU ordinal or kCpu; opened on first use.
  Device& device(int ordinal);
  Device& deviceOf(const Queue& queue);

  // Where launches on `queue` are being recorded, or null if they should run.
  Sequence* recordingOn(Queue& queue);

  Handles handles;
  Promises promises;
  std::shared_ptr<Graph> recording;
  std::vector<std::unique_ptr<Connection>> connections;

 private:
  explicit Context(Napi::Env env) : promises(env) {}
  void stopThreads();
  void close();

  std::map<int, Device> devices_;
};

void defineDevices(Napi::Object exports);
void defineMemory(Napi::Object exports);
void defineLaunches(Napi::Object exports);
void defineLinks(Napi::Object exports);

}  // namespace warpgemm
