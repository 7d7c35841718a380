// A GPU queue: one stream for kernels, and one each way for transfers, which therefore never wait for
// kernels.
#include "cuda/gpu.h"
#include "cuda/launcher.h"
#include "devices.h"

namespace warpgemm {
namespace {

// WORKSPACE_BYTES of lib/plan/scratch.ts, and room for the counters in the same pages.
constexpr size_t kWorkspaceBytes = 31 << 20, kCounterBytes = Launcher::kCounters * sizeof(uint32_t);

struct CudaFence : Fence {
  Event event;

  CudaFence(cudaStream_t stream, unsigned flags) : event(makeEvent(flags)) {
    check(cudaEventRecord(event.get(), stream), "marking the queue");
  }

  void wait() override { check(cudaEventSynchronize(event.get()), "running queued work"); }
};

class CudaQueue : public Queue {
 public:
  explicit CudaQueue(int ordinal) : gpu_(Gpu::open(ordinal)) {
    // The driver's own pool, since ours reports and gives back all that it holds.
    void* data;
    check(cudaMallocAsync(&data, Buffer::withStatus(kWorkspaceBytes) + kCounterBytes, stream()),
          "opening a queue");
    workspace_.reset(new Buffer{static_cast<char*>(data), kWorkspaceBytes, this});
    counter_ = reinterpret_cast<uint32_t*>(workspace_->data + Buffer::withStatus(kWorkspaceBytes));
    check(cudaMemsetAsync(counter_, 0, kCounterBytes, stream()), "opening a queue");
  }

  ~CudaQueue() override { cudaFreeAsync(workspace_->data, stream()); }

  cudaStream_t stream() const { return kernels_.get(); }

  BufferRef allocate(size_t bytes, bool idle) override {
    gpu_.select();
    char* data = gpu_.allocate(bytes, idle ? uploads_.get() : stream());
    BufferRef buffer(new Buffer{data, bytes, this}, [this, alive = shared_from_this()](Buffer* buffer) {
      gpu_.free(buffer->data, buffer->bytes, stream());
      delete buffer;
    });
    if (idle) check(cudaStreamSynchronize(uploads_.get()), "allocating memory");
    return buffer;
  }

  void clearStatus(const BufferRef& buffer) override {
    gpu_.select();
    launcher_ = {};
    check(cudaMemsetAsync(buffer->status(), 0, sizeof(uint32_t), stream()), "preparing a graph");
  }

  void trim() override {
    // The pool gives back only what the host has seen to be free.
    if (cudaStreamQuery(stream()) == cudaSuccess) finish();
    gpu_.trim();
  }

  Usage usage() override { return gpu_.usage(); }

  bool resolve(const std::string& name, Launch& launch) override {
    gpu_.select();
    const std::optional<Gpu::Kernel> kernel = gpu_.kernel(name);
    if (!kernel) return false;
    launch.kernel = kernel->function;
    launch.overlaps = kernel->overlaps;
    launch.params.schedule.counter = counter_;
    return true;
  }

  void encode(const TensorMapSpec& spec, void* data, TensorMap& map) override {
    encodeTensorMap(spec, data, map);
  }

  void submit(const Launch& launch, const std::vector<BufferRef>&) override {
    gpu_.select();
    launcher_.launch(stream(), launch);
  }

  void compile(Sequence& sequence) override {
    gpu_.select();
    sequence.compiled = recordGraph([&](cudaStream_t recorder) {
      Launcher launcher;
      for (const Launch& launch : sequence.launches) launcher.launch(recorder, launch);
    });
  }

  void replay(const std::shared_ptr<Sequence>& sequence) override {
    gpu_.select();
    launcher_ = {};
    check(cudaGraphLaunch(static_cast<cudaGraphExec_t>(sequence->compiled.get()), stream()),
          "replaying a graph");
  }

  void upload(const Transfer& transfer) override { gpu_.staging.upload(transfer, uploads_.get()); }
  void download(const Transfer& transfer) override { gpu_.staging.download(transfer, downloads_.get()); }

  FenceRef fence() override { return mark(cudaEventBlockingSync | cudaEventDisableTiming); }
  FenceRef stamp() override { return mark(cudaEventDefault); }
  void finish() override { check(cudaStreamSynchronize(stream()), "running queued work"); }

  double elapsed(Fence& from, Fence& to) override {
    const auto event = [](Fence& fence) { return static_cast<CudaFence&>(fence).event.get(); };
    float milliseconds;
    to.wait();
    check(cudaEventElapsedTime(&milliseconds, event(from), event(to)), "timing");
    return milliseconds * 1e-3;
  }

 private:
  FenceRef mark(unsigned flags) {
    gpu_.select();
    return std::make_shared<CudaFence>(stream(), flags);
  }

  Gpu& gpu_;
  const Stream kernels_ = makeStream(), uploads_ = makeStream(), downloads_ = makeStream();
  uint32_t* counter_;
  Launcher launcher_;
};

}  // namespace

std::shared_ptr<Queue> openCudaQueue(int ordinal) { return std::make_shared<CudaQueue>(ordinal); }

uintptr_t cudaStreamOf(Queue& queue) {
  const auto* cudaQueue = dynamic_cast<CudaQueue*>(&queue);
  return cudaQueue ? reinterpret_cast<uintptr_t>(cudaQueue->stream()) : 0;
}

}  // namespace warpgemm
