// Exports that describe devices and wait for their queues.
#include "context.h"
#include "cpu/kernels.h"
#include "cpu/thread_pool.h"
#include "devices.h"

namespace warpgemm {
namespace {

using Call = const Napi::CallbackInfo&;

Napi::Object describe(Napi::Env env, const GpuInfo& gpu) {
  auto object = Napi::Object::New(env);
  object["name"] = gpu.name;
  object["arch"] = gpu.arch;
  object["multiprocessors"] = gpu.multiprocessors;
  object["sharedBytesPerBlock"] = gpu.sharedBytesPerBlock;
  object["sharedBytesPerSm"] = gpu.sharedBytesPerSm;
  object["l2Bytes"] = gpu.l2Bytes;
  object["clockHertz"] = gpu.clockKilohertz * 1e3;
  object["memoryBytes"] = gpu.memoryBytes;
  object["bytesPerSecond"] = gpu.bytesPerSecond;
  return object;
}

Context::Device& deviceOf(Call info) { return Context::of(info).device(integer(info[0])); }

Napi::Promise promiseOf(Call info, TaskThread& thread, FenceRef fence) {
  return Context::of(info).promises.run(thread, info.Env().Undefined(), [fence] {
    if (fence) fence->wait();
  });
}

}  // namespace

void defineDevices(Napi::Object exports) {
  define(exports, "probeCuda", [](Call info) {
    const CudaInfo cuda = probeCuda();
    auto gpus = Napi::Array::New(info.Env());
    for (const GpuInfo& gpu : cuda.gpus) gpus[gpus.Length()] = describe(info.Env(), gpu);
    auto object = Napi::Object::New(info.Env());
    object["archs"] = cuda.archs;
    object["driverVersion"] = cuda.driverVersion;
    object["runtimeVersion"] = cuda.runtimeVersion;
    object["error"] = cuda.error;
    object["gpus"] = gpus;
    return object;
  });
  define(exports, "cpuThreads", [](Call) { return cpu::threadCount(); });
  define(exports, "cpuRuns", [](Call info) { return cpu::findProduct(text(info[0])) != nullptr; });
  define(exports, "stream", [](Call info) { return double(cudaStreamOf(*deviceOf(info).queue)); });

  define(exports, "finish", [](Call info) { deviceOf(info).queue->finish(); });
  define(exports, "finished",
         [](Call info) { return promiseOf(info, deviceOf(info).waiter, deviceOf(info).queue->fence()); });
  define(exports, "room",
         [](Call info) { return promiseOf(info, deviceOf(info).roomWaiter, deviceOf(info).queue->room()); });

  define(exports, "time", [](Call info) {
    Context::Device& device = deviceOf(info);
    const FenceRef start = device.queue->stamp();
    info[1].As<Napi::Function>().Call({});
    const FenceRef end = device.queue->stamp();
    auto seconds = Napi::Float64Array::New(info.Env(), 1);
    return Context::of(info).promises.run(device.waiter, seconds,
                                          [queue = device.queue, start, end, result = seconds.Data()] {
                                            *result = queue->elapsed(*start, *end);
                                          });
  });
}

}  // namespace warpgemm
