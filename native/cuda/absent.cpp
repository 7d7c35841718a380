// What a build without CUDA has in its place.
#include "devices.h"
#include "failure.h"
#include "link.h"

namespace warpgemm {

CudaInfo probeCuda() { return {}; }

[[noreturn]] static void refuse() { throw Failure("ERR_DEVICE", "this build of warpgemm has no CUDA code"); }

std::shared_ptr<Queue> openCudaQueue(int) { refuse(); }
void loadLinkLibrary(const std::string&) { refuse(); }
std::string newLinkId(const std::string&) { refuse(); }
std::shared_ptr<Link> openLink(std::shared_ptr<Queue>, int, const LinkOptions&) { refuse(); }

uintptr_t cudaStreamOf(Queue&) { return 0; }

}  // namespace warpgemm
