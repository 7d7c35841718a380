// Native objects, named to JavaScript by small integers. Each belongs to a JavaScript object and goes when
// that is released or collected. Finalizers would wait for the event loop, so owners are watched through weak
// references instead, which lets a synchronous loop reclaim what it dropped.
#pragma once

#include <napi.h>

#include <memory>
#include <typeinfo>
#include <utility>
#include <vector>

#include "failure.h"

namespace warpgemm {

class Handles {
 public:
  // `weight` is reported to the garbage collector as the owner's external memory.
  template <class T>
  uint32_t add(Napi::Value owner, std::shared_ptr<T> object, int64_t weight) {
    const Napi::Env env = owner.Env();
    if (unused_.empty()) {
      unused_.push_back(entries_.size());
      entries_.emplace_back();
    }
    const uint32_t handle = unused_.back();
    entries_[handle] = {Napi::Weak(owner.As<Napi::Object>()), std::move(object), &typeid(T), weight};
    unused_.pop_back();
    Napi::MemoryManagement::AdjustExternalMemory(env, weight);
    return handle;
  }

  template <class T>
  std::shared_ptr<T> get(int64_t handle) const {
    require(isLive(handle) && entries_[handle].type == &typeid(T), "a handle is live and of the right kind");
    return std::static_pointer_cast<T>(entries_[handle].object);
  }

  void release(Napi::Env env, int64_t handle) {
    require(isLive(handle), "a released handle is live");
    const int64_t weight = std::exchange(entries_[handle], {}).weight;
    unused_.push_back(handle);
    Napi::MemoryManagement::AdjustExternalMemory(env, -weight);
  }

  // Releases the objects of collected owners.
  void sweep(Napi::Env env) {
    for (size_t handle = 0; handle < entries_.size(); ++handle) {
      if (isLive(handle) && isCollected(env, entries_[handle].owner)) release(env, handle);
    }
    const Napi::HandleScope scope(env);
    canary_ = Napi::Weak(Napi::Object::New(env));
  }

  // The canary is garbage from birth, so it is gone exactly when a collection has run since the last sweep.
  void sweepAfterCollection(Napi::Env env) {
    if (isCollected(env, canary_)) sweep(env);
  }

  void clear() {
    entries_.clear();
    unused_.clear();
    canary_.Reset();
  }

 private:
  struct Entry {
    Napi::ObjectReference owner;
    std::shared_ptr<void> object;
    const std::type_info* type = nullptr;
    int64_t weight = 0;
  };

  bool isLive(int64_t handle) const { return size_t(handle) < entries_.size() && entries_[handle].object; }

  static bool isCollected(Napi::Env env, const Napi::ObjectReference& reference) {
    const Napi::HandleScope scope(env);
    return reference.Value().IsEmpty();
  }

  std::vector<Entry> entries_;
  std::vector<uint32_t> unused_;
  Napi::ObjectReference canary_;
};

}  // namespace warpgemm
