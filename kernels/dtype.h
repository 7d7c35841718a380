// Element types and the conversions between them, for host and device alike. Conversions round to nearest
// even and keep NaN; those to FP8 and integers saturate.
#pragma once

#include <cmath>
#include <cstring>
#include <type_traits>

#include "params.h"
#ifdef __CUDACC__
#include "ptx/convert.cuh"
#endif

namespace warpgemm {

template <class To, class From>
WG_INLINE To bitCast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// A float with a narrower exponent than FP32. `Largest` is the encoding of the largest finite value, and
// `Overflow` that of anything beyond it.
template <class Bits, int Mantissa, int Bias, uint32_t Largest, uint32_t Overflow, bool HasInfinity>
struct NarrowFloat {
  Bits bits;

  static constexpr int kSignShift = 32 - 8 * sizeof(Bits);
  static constexpr int kDropped = 23 - Mantissa;
  static constexpr uint32_t kMagnitude = 0x7fffffffu >> kSignShift;
  static constexpr uint32_t kRebias = uint32_t(127 - Bias) << 23;
  static constexpr uint32_t kSmallestNormal = kRebias + (1u << 23);

  static WG_INLINE NarrowFloat from(float value) {
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(Bits) == 2) return {Bits(ptx::packF16(value, 0))};
#endif
    const uint32_t all = bitCast<uint32_t>(value), magnitude = all & 0x7fffffffu;
    // Adding a power of two whose last place is the subnormal step makes the FPU do the rounding.
    constexpr uint32_t kStep = kSmallestNormal + (uint32_t{kDropped} << 23);
    const uint32_t subnormal = bitCast<uint32_t>(bitCast<float>(magnitude) + bitCast<float>(+kStep)) - kStep;
    const uint32_t normal =
        (magnitude - kRebias + (1u << (kDropped - 1)) - 1 + (magnitude >> kDropped & 1)) >> kDropped;
    uint32_t code = magnitude < kSmallestNormal ? subnormal : lesser(normal, Overflow);
    code = magnitude > 0x7f800000u ? kMagnitude : code;
    return {Bits(code | (all & 0x80000000u) >> kSignShift)};
  }

  WG_INLINE float value() const {
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(Bits) == 2) return ptx::widenF16(bits);
#endif
    const uint32_t code = bits & kMagnitude, normal = (code << kDropped) + kRebias;
    const float subnormal = bitCast<float>(normal + (1u << 23)) - bitCast<float>(+kSmallestNormal);
    uint32_t magnitude = code >> Mantissa ? normal : bitCast<uint32_t>(subnormal);
    magnitude = code > Largest ? (HasInfinity && code == Largest + 1 ? 0x7f800000u : 0x7fc00000u) : magnitude;
    return bitCast<float>(magnitude | (uint32_t{bits} << kSignShift & 0x80000000u));
  }
};

using F16 = NarrowFloat<uint16_t, 10, 15, 0x7bff, 0x7c00, true>;
using F8E4M3 = NarrowFloat<uint8_t, 3, 7, 0x7e, 0x7e, false>;
using F8E5M2 = NarrowFloat<uint8_t, 2, 15, 0x7b, 0x7b, true>;

struct Bf16 {
  uint16_t bits;

  static WG_INLINE Bf16 from(float value) {
#if __CUDA_ARCH__ >= 800
    return {uint16_t(ptx::packBf16(value, 0))};
#else
    const uint32_t all = bitCast<uint32_t>(value);
    return {uint16_t((all & 0x7fffffffu) > 0x7f800000u ? 0x7fff : (all + 0x7fff + (all >> 16 & 1)) >> 16)};
#endif
  }

  WG_INLINE float value() const { return bitCast<float>(uint32_t{bits} << 16); }
};

struct Bool {
  uint8_t bits;

  WG_INLINE float value() const { return bits != 0; }
};

// Rounds to odd, so that rounding the result again to a narrower type equals rounding `value` directly.
WG_INLINE float narrowSticky(double value) {
  const float nearest = float(value);
  const uint32_t inexact = double(nearest) < value || double(nearest) > value;
  const uint32_t grew = fabs(double(nearest)) > fabs(value);
  return bitCast<float>((bitCast<uint32_t>(nearest) - grew) | inexact);
}

// To 11 significant bits, with ties to even.
WG_INLINE float roundToTf32(float value) {
#if __CUDA_ARCH__ >= 900
  return ptx::roundToTf32(value);
#else
  const uint32_t all = bitCast<uint32_t>(value);
  return bitCast<float>(value != value ? 0x7fc00000u : (all + 0xfff + (all >> 13 & 1)) & ~0x1fffu);
#endif
}

template <class To>
WG_INLINE To saturate(double value) {
  constexpr int kValueBits = 8 * sizeof(To) - std::is_signed_v<To>;
  constexpr To kMax = To((uint64_t{1} << kValueBits) - 1);
  constexpr To kMin = std::is_signed_v<To> ? To(-kMax - 1) : To(0);
  if (value != value) return 0;
  return value >= double(kMax) ? kMax : value <= double(kMin) ? kMin : To(rint(value));
}

template <class To, class From>
WG_INLINE To convert(From from) {
  if constexpr (std::is_same_v<To, From>) {
    return from;
  } else if constexpr (std::is_class_v<From>) {
    return convert<To>(from.value());
  } else if constexpr (std::is_floating_point_v<To>) {
    return To(from);
  } else if constexpr (std::is_integral_v<To>) {
    return saturate<To>(double(from));
  } else if constexpr (std::is_same_v<To, Bool>) {
    return {from != 0};
  } else if constexpr (std::is_same_v<From, float>) {
    return To::from(from);
  } else {
    return To::from(narrowSticky(double(from)));
  }
}

// Calls `f` with a value of the element type of `dtype`.
template <class F>
WG_INLINE void withType(DType dtype, F f) {
  switch (dtype) {
#define WG_CASE(name, text, Type) \
  case DType::name:               \
    return f(Type{});
    WG_DTYPES(WG_CASE)
#undef WG_CASE
  }
}

// The same for the types that a kernel summing in `Sum` reads and writes. The planner converts the rest.
template <class Sum, class F>
WG_INLINE void withKernelType(DType dtype, F f) {
  if constexpr (std::is_same_v<Sum, float>) {
    if (dtype == DType::bf16) return f(Bf16{});
    if (dtype == DType::f16) return f(F16{});
  }
  f(Sum{});
}

WG_INLINE int sizeOf(DType dtype) {
  int size = 0;
  withType(dtype, [&](auto element) { size = sizeof element; });
  return size;
}

// Calls `f` with each flag as a compile-time constant.
template <class F, class... Rest>
WG_INLINE void withFlags(F f, bool flag, Rest... rest) {
  const auto bind = [&](auto known) WG_INLINED {
    if constexpr (sizeof...(Rest) == 0) {
      f(known);
    } else {
      withFlags([&](auto... others) WG_INLINED { f(known, others...); }, rest...);
    }
  };
  flag ? bind(std::true_type{}) : bind(std::false_type{});
}

}  // namespace warpgemm
