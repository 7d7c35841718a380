// The addon's entry point. lib/native.ts declares what it exports.
#include "context.h"

namespace warpgemm {

Napi::Object init(Napi::Env env, Napi::Object exports) {
  Context::install(env);
  defineDevices(exports);
  defineMemory(exports);
  defineLaunches(exports);
  defineLinks(exports);
  return exports;
}

}  // namespace warpgemm

using warpgemm::init;
NODE_API_MODULE(warpgemm, init)
