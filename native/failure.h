// Errors with a stable code, as JavaScript will see them.
#pragma once

#include <stdexcept>
#include <string>

namespace warpgemm {

struct Failure : std::runtime_error {
  const char* code;

  Failure(const char* code, const std::string& message) : std::runtime_error(message), code(code) {}
};

// Guards memory safety against a fault in the TypeScript layer, which does the real validation.
inline void require(bool condition, const char* what) {
  if (!condition) throw Failure("ERR_INTERNAL", std::string("warpgemm: internal check failed: ") + what);
}

}  // namespace warpgemm
