// Reading JavaScript values, and reporting C++ exceptions to JavaScript.
#pragma once

#include <napi.h>

#include "failure.h"
#include "params.h"

namespace warpgemm {

inline int64_t integer(Napi::Value value) { return value.As<Napi::Number>().Int64Value(); }
inline double real(Napi::Value value) { return value.As<Napi::Number>().DoubleValue(); }
inline std::string text(Napi::Value value) { return value.As<Napi::String>(); }

inline size_t amount(Napi::Value value) {
  const int64_t number = integer(value);
  require(number >= 0 && number < int64_t{1} << 53, "a size or offset is in range");
  return number;
}

struct HostArray {
  char* data;
  size_t bytes;
};

inline HostArray hostArray(Napi::Value value) {
  void* data;
  require(napi_get_typedarray_info(value.Env(), value, nullptr, nullptr, &data, nullptr, nullptr) == napi_ok,
          "host data is a typed array");
  return {static_cast<char*>(data), value.As<Napi::TypedArray>().ByteLength()};
}

inline DType dtypeOf(Napi::Value value) {
  const std::string name = text(value);
#define WG_MATCH(enumerator, publicName, Type) \
  if (name == publicName) return DType::enumerator;
  WG_DTYPES(WG_MATCH)
#undef WG_MATCH
  throw Failure("ERR_INTERNAL", "unknown dtype " + name);
}

inline Napi::Error errorOf(Napi::Env env, std::exception_ptr exception) {
  const auto coded = [&](const char* code, const char* message) {
    Napi::Error error = Napi::Error::New(env, message);
    error.Set("code", code);
    return error;
  };
  try {
    std::rethrow_exception(exception);
  } catch (const Napi::Error& error) {
    return error;
  } catch (const Failure& failure) {
    return coded(failure.code, failure.what());
  } catch (const std::bad_alloc&) {
    return coded("ERR_OUT_OF_MEMORY", "out of host memory");
  } catch (const std::exception& other) {
    return coded("ERR_INTERNAL", other.what());
  }
}

// Exports `body`, a function of Napi::CallbackInfo that returns a number, an object or nothing.
template <class Body>
void define(Napi::Object exports, const char* name, Body body) {
  exports[name] = Napi::Function::New(
      exports.Env(),
      [body](const Napi::CallbackInfo& info) -> Napi::Value {
        try {
          if constexpr (std::is_void_v<decltype(body(info))>) {
            body(info);
            return {};
          } else {
            return Napi::Value::From(info.Env(), body(info));
          }
        } catch (...) {
          throw errorOf(info.Env(), std::current_exception());
        }
      },
      name);
}

}  // namespace warpgemm
