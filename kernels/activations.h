// The activations. In FP32 they stay within a few units in the last place of the larger of their result
// and 1.
#pragma once

#include "dtype.h"

namespace warpgemm {

constexpr double kLog2E = 1.4426950408889634;

WG_INLINE double twoTo(double x) { return std::exp2(x); }

// Results below the normal range are zero.
WG_INLINE float twoTo(float x) {
#ifdef __CUDA_ARCH__
  return ptx::twoTo(x);
#else
  // Unlike a call to the library, this vectorises. Adding the constant leaves the nearest integer in the low
  // bits.
  constexpr float kRounder = 0x1.8p23f;
  const float bounded = lesser(greater(x, -127.0f), 128.0f), rounded = bounded + kRounder;
  const float rest = (bounded - (rounded - kRounder)) * float(1 / kLog2E);
  float series = 1;
  for (int term = 7; term > 0; --term) series = 1 + series * rest * (1.0f / term);
  return series * bitCast<float>((bitCast<uint32_t>(rounded) + 127) << 23);
#endif
}

// x / (1 + 2^t)
template <class T>
WG_INLINE T overOnePlusTwoTo(T x, T t) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) return x * ptx::reciprocal(1 + twoTo(t));
#endif
  return x / (1 + twoTo(t));
}

template <class T>
WG_INLINE T relu(T x) {
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, float>) return ptx::greaterOrNan(x, 0);
#endif
  return x < 0 ? T(0) : x;
}

template <class T>
WG_INLINE T silu(T x) {
  return overOnePlusTwoTo(x, x * T(-kLog2E));
}

// (1 + tanh u) / 2 is the sigmoid of 2u.
template <class T>
WG_INLINE T geluTanh(T x) {
  constexpr double kLinear = -1.5957691216057308 * kLog2E, kCubic = kLinear * 0.044715;
  return overOnePlusTwoTo(x, x * (T(kLinear) + T(kCubic) * x * x));
}

WG_INLINE double gelu(double x) { return 0.5 * x * (1 + std::erf(x * 0.70710678118654752)); }

// With t = |x|, this is relu(x) - t P(Z < -t), in half the instructions of erf. The polynomial is a minimax
// fit to the logarithm of that probability, which it gives to within 2e-7.
WG_INLINE float gelu(float x) {
  constexpr float kTerms[] = {
      2.38624962e-5f, -6.89346751e-4f, 7.82351568e-3f, -5.30276746e-2f, -0.459041506f, -1.15112185f, -1};
#ifdef __CUDA_ARCH__
  const float t = fminf(fabsf(x), 16);
#else
  const float t = lesser(fabsf(x), 16.0f);  // fminf would not vectorise
#endif
  float logarithm = kTerms[0];
  WG_UNROLL
  for (int i = 1; i < 7; ++i) logarithm = logarithm * t + kTerms[i];
  return relu(x) - t * twoTo(logarithm);
}

}  // namespace warpgemm
