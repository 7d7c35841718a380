#include "context.h"

#include <cstdlib>

#include "devices.h"

namespace warpgemm {
namespace {

thread_local Context* current = nullptr;

}  // namespace

void Context::install(Napi::Env env) {
  current = new Context(env);
  env.SetInstanceData(current);
  // Hooks run last first, so this one stops our threads before Node takes down the channel that they call.
  env.AddCleanupHook([context = current] { context->close(); });
}

int Context::stopThreadsAtExit() {
  return std::atexit([] {
    if (current) current->stopThreads();
  });
}

Context::Device& Context::device(int ordinal) {
  if (const auto open = devices_.find(ordinal); open != devices_.end()) return open->second;
  std::shared_ptr<Queue> queue = ordinal == kCpu ? openCpuQueue() : openCudaQueue(ordinal);
  if (ordinal != kCpu) {
    [[maybe_unused]] static const int registered = stopThreadsAtExit();
  }
  Device& device = devices_[ordinal];
  device.queue = std::move(queue);
  return device;
}

Context::Device& Context::deviceOf(const Queue& queue) {
  for (auto& [ordinal, device] : devices_) {
    if (device.queue.get() == &queue) return device;
  }
  throw Failure("ERR_INTERNAL", "the queue belongs to another thread");
}

Sequence* Context::recordingOn(Queue& queue) {
  if (!recording) return nullptr;
  std::shared_ptr<Sequence>& sequence = (*recording)[&queue];
  if (!sequence) sequence = std::make_shared<Sequence>();
  return sequence.get();
}

void Context::stopThreads() {
  // First, since the queues may be waiting for other ranks.
  for (const auto& connection : connections) {
    connection->link->close();
    connection->waiter.stop();
  }
  for (auto& [ordinal, device] : devices_) {
    device.queue->abandon();
    device.waiter.stop();
    device.roomWaiter.stop();
  }
}

void Context::close() {
  stopThreads();
  promises.close();
  recording.reset();
  connections.clear();
  handles.clear();
  for (auto& [ordinal, device] : devices_) {
    device.queue->dropScratch();
    try {
      if (ordinal != kCpu) device.queue->finish();
      device.queue->trim();
    } catch (const Failure&) {
      // After a fatal device error there is nothing left to give back.
    }
  }
  devices_.clear();
  if (current == this) current = nullptr;
}

}  // namespace warpgemm
