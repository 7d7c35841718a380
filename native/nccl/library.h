// NCCL, loaded at run time. These are the few declarations of nccl.h that we use, stable since version 2.18.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

namespace warpgemm::nccl {

using Comm = struct Opaque*;
enum Result : int { kSuccess = 0, kInProgress = 7 };
enum Type : int { kUint8 = 1, kFloat32 = 7, kFloat64 = 8 };
enum Reduction : int { kSum = 0 };

struct UniqueId {
  char bytes[128];
};

// ncclConfig_t as of version 2.14. Later libraries give their other settings the defaults.
struct Config {
  size_t size = sizeof(Config);
  unsigned magic = 0xcafebeef, version = 21400;
  int blocking = 0;
};

#define WG_NCCL_FUNCTIONS(X)                                                                \
  X(Result, GetVersion, int*)                                                               \
  X(Result, GetUniqueId, UniqueId*)                                                         \
  X(const char*, GetErrorString, Result)                                                    \
  X(const char*, GetLastError, Comm)                                                        \
  X(Result, CommInitRankConfig, Comm*, int, UniqueId, int, Config*)                         \
  X(Result, CommGetAsyncError, Comm, Result*)                                               \
  X(Result, CommFinalize, Comm)                                                             \
  X(Result, CommAbort, Comm)                                                                \
  X(Result, AllReduce, const void*, void*, size_t, Type, Reduction, Comm, cudaStream_t)     \
  X(Result, ReduceScatter, const void*, void*, size_t, Type, Reduction, Comm, cudaStream_t) \
  X(Result, AllGather, const void*, void*, size_t, Type, Comm, cudaStream_t)                \
  X(Result, Broadcast, const void*, void*, size_t, Type, int, Comm, cudaStream_t)

struct Library {
#define WG_POINTER(Returned, name, ...) Returned (*name)(__VA_ARGS__);
  WG_NCCL_FUNCTIONS(WG_POINTER)
#undef WG_POINTER

  // Throws unless `result` is success, or says that the call is still in progress.
  void check(Result result, const char* operation) const;
};

// The first that loads stays for the life of the process.
const Library& load(const std::string& path);

}  // namespace warpgemm::nccl
