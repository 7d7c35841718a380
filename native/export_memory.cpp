// Exports that allocate, fill and read storage.
#include "context.h"
#include "cpu/host_block.h"
#include "cpu/thread_pool.h"
#include "devices.h"
#include "dtype.h"
#include "tracking.h"

namespace warpgemm {
namespace {

using Call = const Napi::CallbackInfo&;

// V8 starts a collection for every 64 MiB of external memory, which suits the host. A GPU fills that in
// microseconds, so its memory is reported at a discount.
constexpr size_t kGpuDiscount = 16;

BufferRef bufferOf(Call info, size_t argument) {
  return Context::of(info).handles.get<Buffer>(integer(info[argument]));
}

// Reads (handle, byte offset, dtype, typed array, its dtype).
Transfer transferOf(Call info, const Buffer& buffer) {
  const size_t offset = amount(info[1]);
  const DType deviceType = dtypeOf(info[2]), hostType = dtypeOf(info[4]);
  const HostArray host = hostArray(info[3]);
  const size_t count = host.bytes / sizeOf(hostType);
  require(offset + count * sizeOf(deviceType) <= buffer.bytes, "a transfer lies within its storage");
  return {host.data, hostType, buffer.data + offset, deviceType, count};
}

// The same, for a new array.
Transfer downloadOf(Call info, const Buffer& buffer) {
  const Transfer transfer = transferOf(info, buffer);
  preferHugePages(transfer.host, transfer.count * sizeOf(transfer.hostType));
  return transfer;
}

// Reads lib/native.ts's Exchange.
Transfer windowOf(Napi::Object move, const Buffer& buffer) {
  const DType dtype = dtypeOf(move["dtype"]);
  const HostArray host = hostArray(move["array"]);
  const int64_t size = sizeOf(dtype), offset = amount(move["offset"]), first = amount(move["first"]);
  const int64_t rows = amount(move["rows"]), cols = amount(move["cols"]), count = amount(move["count"]);
  const int64_t rowStride = integer(move["rowStride"]), colStride = integer(move["colStride"]);
  const double down = (rows - 1.0) * rowStride, across = (cols - 1.0) * colStride;
  require(count > 0 && first + count <= double(rows) * cols && size_t((first + count) * size) <= buffer.bytes,
          "a transfer lies within its storage");
  require(offset + lesser(down, 0.0) + lesser(across, 0.0) >= 0 &&
              offset + greater(down, 0.0) + greater(across, 0.0) < host.bytes / size,
          "a transfer lies within its array");
  return {host.data + offset * size,
          dtype,
          buffer.data + first * size,
          dtype,
          size_t(count),
          size_t(first),
          size_t(cols),
          rowStride,
          colStride};
}

}  // namespace

void defineMemory(Napi::Object exports) {
  define(exports, "allocate", [](Call info) {
    Context& context = Context::of(info);
    const int ordinal = integer(info[1]);
    const size_t bytes = amount(info[2]);
    context.handles.sweepAfterCollection(info.Env());
    const BufferRef buffer = context.device(ordinal).queue->allocate(bytes, info[3].ToBoolean());
    return context.handles.add(info[0], buffer, ordinal == Context::kCpu ? bytes : bytes / kGpuDiscount);
  });
  define(exports, "release",
         [](Call info) { Context::of(info).handles.release(info.Env(), integer(info[0])); });
  define(exports, "sweep", [](Call info) { Context::of(info).handles.sweep(info.Env()); });
  define(exports, "address",
         [](Call info) { return double(reinterpret_cast<uintptr_t>(bufferOf(info, 0)->data)); });

  define(exports, "trim", [](Call info) {
    Queue& queue = *Context::of(info).device(integer(info[0])).queue;
    queue.dropScratch();
    if (info[1].ToBoolean()) queue.finish();
    queue.trim();
  });
  define(exports, "usage", [](Call info) {
    const Queue::Usage usage = Context::of(info).device(integer(info[0])).queue->usage();
    auto object = Napi::Object::New(info.Env());
    object["inUse"] = double(usage.inUse);
    object["cached"] = double(usage.cached);
    return object;
  });

  define(exports, "upload", [](Call info) {
    const BufferRef buffer = bufferOf(info, 0);
    buffer->queue->upload(transferOf(info, *buffer));
  });
  define(exports, "downloadSync", [](Call info) {
    const BufferRef buffer = bufferOf(info, 0);
    buffer->queue->finish();
    if (buffer->tracked) checkStatus(*buffer);
    buffer->queue->download(downloadOf(info, *buffer));
  });
  // The caller must keep the array from other code until the promise settles: nothing can stop it being
  // detached.
  define(exports, "download", [](Call info) {
    Context& context = Context::of(info);
    const BufferRef buffer = bufferOf(info, 0);
    Queue& queue = *buffer->queue;
    return context.promises.run(
        context.deviceOf(queue).waiter, info[3],
        [buffer, transfer = downloadOf(info, *buffer), fence = queue.fence(), tracked = buffer->tracked] {
          fence->wait();
          if (tracked) checkStatus(*buffer);
          buffer->queue->download(transfer);
        });
  });
  define(exports, "exchange", [](Call info) {
    std::vector<std::function<void()>> moves;
    for (size_t i = 0; i < info.Length(); ++i) {
      const auto move = info[i].As<Napi::Object>();
      const BufferRef buffer = Context::of(info).handles.get<Buffer>(integer(move["handle"]));
      moves.push_back(
          [buffer, transfer = windowOf(move, *buffer), toHost = bool(move.Get("toHost").ToBoolean())] {
            toHost ? buffer->queue->download(transfer) : buffer->queue->upload(transfer);
          });
    }
    cpu::parallelFor(moves.size(), moves.size(), [&](size_t i) { moves[i](); });
  });
  define(exports, "fetch", [](Call info) {
    const BufferRef from = bufferOf(info, 0), to = bufferOf(info, 1);
    require(from->bytes == to->bytes, "a fetch fills its target");
    to->tracked = from->tracked;
    const size_t bytes = to->tracked ? Buffer::withStatus(to->bytes) : to->bytes;
    submitHostTask(*to->queue, [from, to, bytes, fence = from->queue->fence()] {
      fence->wait();
      from->queue->download({to->data, DType::u8, from->data, DType::u8, bytes});
    });
    to->queue->throttle(1);
  });
}

}  // namespace warpgemm
