#include "cpu/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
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
  int helpers = 0;  // at work on it; guarded by the pool's mutex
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

class Pool {
 public:
  void run(Job& job, int helpers) {
    std::unique_lock lock(mutex_);
    const int wanted = std::min(demand_ += helpers, threadCount() - 1);
    for (; started_ < wanted; ++started_) std::thread(&Pool::serve, this).detach();
    invitations_.insert(invitations_.end(), helpers, &job);
    lock.unlock();
    for (int i = 0; i < helpers; ++i) invited_.notify_one();
    job.work();
    lock.lock();
    invitations_.erase(std::remove(invitations_.begin(), invitations_.end(), &job), invitations_.end());
    demand_ -= helpers;
    left_.wait(lock, [&] { return job.helpers == 0; });
  }

 private:
  void serve() {
    for (std::unique_lock lock(mutex_);;) {
      invited_.wait(lock, [&] { return !invitations_.empty(); });
      Job& job = *invitations_.front();
      invitations_.pop_front();
      ++job.helpers;
      lock.unlock();
      job.work();
      lock.lock();
      if (--job.helpers == 0) left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable invited_, left_;
  std::deque<Job*> invitations_;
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
