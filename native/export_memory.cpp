// Exports that allocate, fill and read storage.
#include "context.h"
#include "devices.h"
#include "dtype.h"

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
  void* host;
  require(napi_get_typedarray_info(info.Env(), info[3], nullptr, nullptr, &host, nullptr, nullptr) == napi_ok,
          "host data is a typed array");
  const size_t count = info[3].As<Napi::TypedArray>().ByteLength() / sizeOf(hostType);
  require(offset + count * sizeOf(deviceType) <= buffer.bytes, "a transfer lies within its storage");
  return {static_cast<char*>(host), hostType, buffer.data + offset, deviceType, count};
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
    buffer->queue->download(transferOf(info, *buffer));
  });
  // The caller must keep the array from other code until the promise settles: nothing can stop it being
  // detached.
  define(exports, "download", [](Call info) {
    Context& context = Context::of(info);
    const BufferRef buffer = bufferOf(info, 0);
    Queue& queue = *buffer->queue;
    return context.promises.run(context.deviceOf(queue).waiter, info[3],
                                [buffer, transfer = transferOf(info, *buffer), fence = queue.fence()] {
                                  fence->wait();
                                  buffer->queue->download(transfer);
                                });
  });
  define(exports, "fetch", [](Call info) {
    const BufferRef from = bufferOf(info, 0), to = bufferOf(info, 1);
    require(from->bytes == to->bytes, "a fetch fills its target");
    submitHostTask(*to->queue, [from, to, fence = from->queue->fence()] {
      fence->wait();
      from->queue->download({to->data, DType::u8, from->data, DType::u8, to->bytes});
    });
    to->queue->throttle(1);
  });
}

}  // namespace warpgemm
