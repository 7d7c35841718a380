// Checked CUDA calls and owning handles.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "failure.h"

namespace warpgemm {

inline void check(cudaError_t status, const char* operation) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw Failure(status == cudaErrorMemoryAllocation ? "ERR_OUT_OF_MEMORY" : "ERR_DEVICE",
                std::string("CUDA failed while ") + operation + ": " + cudaGetErrorString(status) + " (" +
                    cudaGetErrorName(status) + ")");
}

template <auto Destroy>
struct Destroyer {
  template <class T>
  void operator()(T* handle) const {
    Destroy(handle);
  }
};

template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using GraphExec = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;
using DeviceMemory = Owned<void*, cudaFree>;

inline Stream makeStream() {
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return Stream(stream);
}

inline Event makeEvent(unsigned flags) {
  cudaEvent_t event;
  check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return Event(event);
}

inline DeviceMemory makeDeviceMemory(size_t bytes) {
  void* data;
  check(cudaMalloc(&data, bytes), "allocating memory");
  return DeviceMemory(data);
}

// Builds a graph of what `record` launches on the stream that it is given.
template <class Record>
GraphExec recordGraph(Record record) {
  const Stream stream = makeStream();
  const auto end = [&] {
    cudaGraph_t graph;
    check(cudaStreamEndCapture(stream.get(), &graph), "recording a graph");
    return Owned<cudaGraph_t, cudaGraphDestroy>(graph);
  };
  check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeRelaxed), "recording a graph");
  try {
    record(stream.get());
  } catch (...) {
    end();
    throw;
  }
  cudaGraphExec_t graph;
  check(cudaGraphInstantiate(&graph, end().get()), "building a graph");
  return GraphExec(graph);
}

}  // namespace warpgemm
