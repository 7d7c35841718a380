#include "cpu/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>

namespace warpgemm::cpu {
namespace {

struct Job {
  const size_t count;
  const std::function<void(size_t)>& body;
  std::atomic<size_t> next{0};
  std::atomic<int> helpers{0};  // at work on it; changed under the pool's mutex
  std::atomic<bool> failed{false};
  std::exception_ptr error{};

  void work() {
    try {
      for (size_t i; (i = next++) < count;) body(i);
    } catch (...) {
      next = count;
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

// Waking a thread can take longer than a job, so one that has nothing to do stays awake for a moment.
template <class Condition>
void linger(Condition holds) {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::microseconds(300);
  while (!holds() && Clock::now() < end) std::this_thread::yield();
}

class Pool {
 public:
  void run(Job& job, int helpers) {
    std::unique_lock lock(mutex_);
    demand_ += helpers;
    for (; started_ < std::min(demand_, threadCount() - 1); ++started_)
      std::thread(&Pool::serve, this).detach();
    invitations_.insert(invitations_.end(), helpers, &job);
    open_ = invitations_.size();
    lock.unlock();
    for (int i = 0; i < std::min(helpers, 2); ++i) invited_.notify_one();
    job.work();
    lock.lock();
    invitations_.erase(std::remove(invitations_.begin(), invitations_.end(), &job), invitations_.end());
    open_ = invitations_.size();
    demand_ -= helpers;
    lock.unlock();
    linger([&] { return job.helpers == 0; });
    lock.lock();
    left_.wait(lock, [&] { return job.helpers == 0; });
  }

 private:
  void serve() {
    for (;;) {
      linger([&] { return open_ > 0; });
      std::unique_lock lock(mutex_);
      invited_.wait(lock, [&] { return !invitations_.empty(); });
      Job& job = *invitations_.front();
      invitations_.pop_front();
      open_ = invitations_.size();
      ++job.helpers;
      lock.unlock();
      for (int i = 0; i < 2 && open_ > 0; ++i) invited_.notify_one();  // each wakes two more
      job.work();
      lock.lock();
      if (--job.helpers == 0) left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable invited_, left_;
  std::deque<Job*> invitations_;
  std::atomic<size_t> open_{0};  // their number
  int started_ = 0, demand_ = 0;
};

}  // namespace

int threadCount() {
  static const int count = [] {
    const char* setting = std::getenv("WARPGEMM_THREADS");
    if (setting && std::atoi(setting) > 0) return std::min(std::atoi(setting), 1024);
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  }();
  return count;
}

void parallelFor(size_t count, int threads, const std::function<void(size_t)>& body) {
  static Pool* pool = new Pool;  // never destroyed: its threads may still be at work while the process exits
  Job job{count, body};
  const int helpers = int(std::min<size_t>(count, std::min(threads, threadCount()))) - 1;
  helpers > 0 ? pool->run(job, helpers) : job.work();
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace warpgemm::cpu
