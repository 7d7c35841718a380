// The activations. In FP32 they stay within a few units in the last place of the larger of their result
// and 1.
#pragma once

#include "dtype.h"

namespace warpgemm {

constexpr double kLog2E = 1.4426950408889634;

template <class T>
WG_INLINE T twoTo(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) return ptx::twoTo(x);
#endif
  return std::exp2(x);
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
  const float t = fminf(fabsf(x), 16);
  float logarithm = kTerms[0];
  WG_UNROLL
  for (int i = 1; i < 7; ++i) logarithm = logarithm * t + kTerms[i];
  return relu(x) - t * twoTo(logarithm);
}

}  // namespace warpgemm
