// A thread, started on first use, that runs tasks in order.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace warpgemm {

class TaskThread {
 public:
  ~TaskThread() { stop(); }

  // Tasks must not throw.
  void push(std::function<void()> task) {
    {
      std::lock_guard lock(mutex_);
      if (stopped_) return;
      if (!thread_.joinable()) thread_ = std::thread(&TaskThread::serve, this);
      tasks_.push_back(std::move(task));
    }
    changed_.notify_one();
  }

  // Waits for the running task and drops the rest.
  void stop() {
    {
      std::lock_guard lock(mutex_);
      stopped_ = true;
    }
    changed_.notify_one();
    if (thread_.joinable()) thread_.join();
    tasks_.clear();
  }

 private:
  void serve() {
    while (const std::function<void()> task = take()) task();
  }

  std::function<void()> take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopped_ || !tasks_.empty(); });
    if (stopped_) return nullptr;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace warpgemm
