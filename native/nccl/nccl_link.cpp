// A link over NCCL. Its communicator does not block, and a watchdog aborts it when a transfer is overdue,
// which lets the waiting kernels end. While those wait, any CUDA call may block, as when another thread loads
// a kernel. So the watchdog reads the device's progress from host memory, and `mutex_` covers only calls to
// NCCL.
#include <atomic>
#include <chrono>
#include <cstring>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

#include "cuda/gpu.h"
#include "devices.h"
#include "dtype.h"
#include "link.h"
#include "nccl/agreement.h"
#include "nccl/library.h"

namespace warpgemm {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

class NcclLink : public Link {
 public:
  NcclLink(std::shared_ptr<Queue> queue, int ordinal, const LinkOptions& options)
      : nccl_(nccl::load(options.library)),
        options_(options),
        gpu_(Gpu::open(ordinal)),
        queue_(std::move(queue)),
        claims_(queue_->allocate(options.ranks * sizeof(nccl::Claim), true)) {
    nccl::UniqueId id;
    require(options.id.size() == sizeof id && options.rank < options.ranks, "a link's options are in range");
    memcpy(&id, options.id.data(), sizeof id);
    // Never freed, which would wait for the whole device.
    check(cudaHostAlloc(reinterpret_cast<void**>(&alarm_), sizeof *alarm_, cudaHostAllocMapped),
          "connecting");
    new (alarm_) nccl::Alarm{};
    nccl::Config config;
    nccl_.check(nccl_.CommInitRankConfig(&comm_, options.ranks, id, options.rank, &config), "connecting");
    watchdog_ = std::thread(&NcclLink::watch, this);
  }

  ~NcclLink() override {
    close();
    // Our buffers are freed in the order of the queue.
    cudaStreamSynchronize(stream_.get());
  }

  void awaitPeers() override {
    guarded([&] {
      call(
          "connecting", [] { return nccl::kInProgress; }, 2ms);
    });
  }

  void start(const Collective& collective, uint64_t digest) override {
    const Buffer& data = *collective.data;
    const size_t parts = collective.kind == Collective::allReduce || collective.kind == Collective::broadcast
                             ? 1
                             : options_.ranks;
    require(data.queue == queue_.get() && parts * collective.count * sizeOf(collective.dtype) <= data.bytes,
            "a collective lies within its storage");
    guarded([&] {
      check(cudaStreamWaitEvent(stream_.get(), mark(queueStream()).get()), "starting a collective");
      open_.push_back(collective.data);
      if (open_.size() == 1) exchangeClaims(digest, data);
      call("starting a collective", [&] { return transfer(collective); });
    });
  }

  void finish() override {
    const std::vector<BufferRef> written = std::exchange(open_, {});
    gpu_.select();
    for (const BufferRef& buffer : written) {
      nccl::passVerdict(ownClaim(), alarm_, buffer->status(), stream_.get());
      buffer->tracked = true;
    }
    check(cudaStreamWaitEvent(queueStream(), mark(stream_.get()).get()), "finishing a collective");
    queue_->throttle(4 + 4 * written.size());
  }

  std::string failure() override {
    std::lock_guard lock(failureMutex_);
    return alarm_->disagreed ? "the ranks disagreed on a call, a shape or a dtype" : failure_;
  }

  void close() override {
    closing_ = true;
    std::call_once(closed_, [&] { watchdog_.join(); });
  }

 private:
  static Event mark(cudaStream_t stream) {
    Event event = makeEvent(cudaEventDisableTiming);
    check(cudaEventRecord(event.get(), stream), "marking a collective");
    return event;
  }

  cudaStream_t queueStream() const { return reinterpret_cast<cudaStream_t>(cudaStreamOf(*queue_)); }
  nccl::Claim* claims() const { return reinterpret_cast<nccl::Claim*>(claims_->data); }
  nccl::Claim* ownClaim() const { return claims() + options_.rank; }

  // Whatever `use` throws takes the link down.
  template <class Use>
  void guarded(Use use) {
    try {
      refuseIfDown();
      gpu_.select();
      use();
    } catch (const std::exception& error) {
      fail(error.what());
      refuseIfDown();
    }
  }

  // The first reason stays.
  void fail(const std::string& reason) {
    std::lock_guard lock(failureMutex_);
    if (failure_.empty()) failure_ = reason;
    alarm_->lost = 1;
  }

  void refuseIfDown() {
    if (const std::string reason = failure(); !reason.empty()) throw Failure("ERR_DISTRIBUTED", reason);
  }

  nccl::Result state(const char* operation) {
    nccl::Result result;
    nccl_.check(nccl_.CommGetAsyncError(comm_, &result), operation);
    nccl_.check(result, operation);
    return result;
  }

  void refuseOverdue(Clock::time_point since) const {
    if (std::chrono::duration<double>(Clock::now() - since).count() > options_.timeoutSeconds)
      throw Failure("ERR_DISTRIBUTED", "a rank died, or did not arrive within the timeout");
  }

  // Has the communicator to itself until NCCL has taken the call in.
  template <class Begin>
  void call(const char* operation, Begin begin, Clock::duration pause = 0ms) {
    std::lock_guard lock(mutex_);
    refuseIfDown();
    nccl::Result result = begin();
    nccl_.check(result, operation);
    for (const auto since = Clock::now(); result == nccl::kInProgress; result = state(operation)) {
      if (closing_) throw Failure("ERR_DISTRIBUTED", "the group was closed");
      refuseOverdue(since);
      std::this_thread::sleep_for(pause);
    }
  }

  void exchangeClaims(uint64_t digest, const Buffer& input) {
    ++calls_;
    nccl::stakeClaim(ownClaim(), digest, input.tracked ? input.status() : nullptr, alarm_, stream_.get());
    call("comparing the ranks' calls", [&] {
      return nccl_.AllGather(ownClaim(), claims(), sizeof(nccl::Claim), nccl::kUint8, comm_, stream_.get());
    });
    nccl::compareClaims(claims(), options_.ranks, ownClaim(), alarm_, stream_.get());
    check(cudaGetLastError(), "comparing the ranks' calls");
  }

  nccl::Result transfer(const Collective& c) {
    const size_t bytes = c.count * sizeOf(c.dtype);
    char *const all = c.data->data, *const own = all + options_.rank * bytes;
    const nccl::Type type = c.dtype == DType::f64 ? nccl::kFloat64 : nccl::kFloat32;
    const cudaStream_t stream = stream_.get();
    if (c.kind == Collective::allGather) return nccl_.AllGather(own, all, bytes, nccl::kUint8, comm_, stream);
    if (c.kind == Collective::broadcast)
      return nccl_.Broadcast(all, all, bytes, nccl::kUint8, c.root, comm_, stream);
    require(c.dtype == DType::f64 || c.dtype == DType::f32, "sums are of f32 or f64");
    return c.kind == Collective::allReduce
               ? nccl_.AllReduce(all, all, c.count, type, nccl::kSum, comm_, stream)
               : nccl_.ReduceScatter(all, own, c.count, type, nccl::kSum, comm_, stream);
  }

  // The timeout counts from when the device begins a call, so a long queue before it does not trip it.
  void awaitClosing() {
    uint32_t running = 0;
    for (auto since = Clock::now(); !closing_; std::this_thread::sleep_for(20ms)) {
      std::lock_guard lock(mutex_);
      refuseIfDown();
      const uint32_t started = alarm_->started;
      if (std::exchange(running, started) != started) since = Clock::now();
      if (running == alarm_->finished) continue;
      state("waiting for the other ranks");
      refuseOverdue(since);
    }
  }

  // This rank's last sends may still be on their way when its own kernels have ended.
  void flush() {
    std::lock_guard lock(mutex_);
    refuseIfDown();
    if (calls_ != alarm_->finished || state("closing") == nccl::kInProgress) return;
    gpu_.select();
    nccl_.CommFinalize(comm_);
    for (const auto until = Clock::now() + 1s; state("closing") == nccl::kInProgress && Clock::now() < until;)
      std::this_thread::sleep_for(2ms);
  }

  // NCCL stops its kernels first. Its cleaning up may then wait for a dead rank, so we do not wait for all of
  // it.
  void abort() {
    std::packaged_task<nccl::Result(nccl::Comm)> task(nccl_.CommAbort);
    const auto done = task.get_future();
    {
      std::lock_guard lock(mutex_);
      std::thread(std::move(task), comm_).detach();
    }
    done.wait_for(5s);
  }

  void watch() {
    try {
      awaitClosing();
      flush();
      fail("the group was closed");
    } catch (const Failure& error) {
      fail(error.what());
    }
    abort();
  }

  const nccl::Library& nccl_;
  const LinkOptions options_;
  Gpu& gpu_;
  const std::shared_ptr<Queue> queue_;
  const BufferRef claims_;
  const Stream stream_ = makeStream();
  nccl::Alarm* alarm_;
  std::vector<BufferRef> open_;  // that the current call writes

  std::mutex mutex_;
  nccl::Comm comm_ = nullptr;

  std::mutex failureMutex_;
  std::string failure_;
  std::atomic<uint32_t> calls_{0};
  std::atomic<bool> closing_{false};
  std::once_flag closed_;
  std::thread watchdog_;
};

}  // namespace

void loadLinkLibrary(const std::string& library) { nccl::load(library); }

std::string newLinkId(const std::string& library) {
  const nccl::Library& nccl = nccl::load(library);
  nccl::UniqueId id;
  nccl.check(nccl.GetUniqueId(&id), "making an id");
  return {id.bytes, sizeof id};
}

std::shared_ptr<Link> openLink(std::shared_ptr<Queue> queue, int ordinal, const LinkOptions& options) {
  return std::make_shared<NcclLink>(std::move(queue), ordinal, options);
}

}  // namespace warpgemm
