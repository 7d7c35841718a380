// One rank's connection to the others. Transfers run beside the queue, each after all that was queued before
// it.
#pragma once

#include "queue.h"

namespace warpgemm {

struct LinkOptions {
  std::string library;  // the path of NCCL
  std::string id;       // from newLinkId()
  int rank, ranks;
  double timeoutSeconds;
};

// In place. `data` holds one part for each rank, or for allReduce and broadcast only one.
struct Collective {
  enum Kind { allReduce, reduceScatter, allGather, broadcast } kind;
  BufferRef data;
  DType dtype;
  size_t count;  // elements of one part
  int root;
};

class Link {
 public:
  virtual ~Link() = default;

  // Blocks until all ranks have connected. Any thread may call it.
  virtual void awaitPeers() = 0;
  // The transfers from one start() to finish() are one call, which all ranks must describe by the same
  // digest.
  virtual void start(const Collective& collective, uint64_t digest) = 0;
  // Makes the queue wait for the call.
  virtual void finish() = 0;
  // Why the link is down, or else empty.
  virtual std::string failure() = 0;
  // Ends the transfers that are waiting, and with them the link. Any thread may call it.
  virtual void close() = 0;
};

// Both throw ERR_DISTRIBUTED if NCCL does not load. Only rank 0 makes an id.
void loadLinkLibrary(const std::string& library);
std::string newLinkId(const std::string& library);
std::shared_ptr<Link> openLink(std::shared_ptr<Queue> queue, int ordinal, const LinkOptions& options);

}  // namespace warpgemm
