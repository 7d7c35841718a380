// The one launch structure that host and device share. lib/plan/step.ts describes the same fields to the
// planner, and native/program.cpp carries them across.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define WG_INLINE __host__ __device__ __forceinline__
#define WG_DEVICE __device__ __forceinline__
#define WG_UNROLL _Pragma("unroll")
#define WG_ROLLED _Pragma("unroll 1")
#else
#define WG_INLINE inline __attribute__((always_inline))
#define WG_UNROLL
#define WG_ROLLED
#endif

// Whether this is device code for sm_75, which has neither BF16 nor cp.async.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#define WG_TURING true
#else
#define WG_TURING false
#endif

// Whether mma.sync has FP8. On sm_90 and sm_100 it would only widen the operands itself, for every product.
#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ == 890 || __CUDA_ARCH__ >= 1200)
#define WG_HAS_FP8 true
#else
#define WG_HAS_FP8 false
#endif

// For a lambda that captures registers: a real call would move them to local memory.
#define WG_INLINED __attribute__((always_inline))

// Enumerator, public name, C++ element type (dtype.h).
#define WG_DTYPES(X)          \
  X(f64, "f64", double)       \
  X(f32, "f32", float)        \
  X(f16, "f16", F16)          \
  X(bf16, "bf16", Bf16)       \
  X(f8e4m3, "f8e4m3", F8E4M3) \
  X(f8e5m2, "f8e5m2", F8E5M2) \
  X(i8, "i8", int8_t)         \
  X(i32, "i32", int32_t)      \
  X(i64, "i64", int64_t)      \
  X(u8, "u8", uint8_t)        \
  X(boolean, "bool", Bool)

#define WG_ACTIVATIONS(X) X(none) X(relu) X(gelu) X(geluTanh) X(silu)

namespace warpgemm {

#define WG_ENUMERATOR(name, ...) name,
enum class DType : uint8_t { WG_DTYPES(WG_ENUMERATOR) };
enum class Activation : uint8_t { WG_ACTIVATIONS(WG_ENUMERATOR) };
#undef WG_ENUMERATOR

constexpr int kMaxBatchAxes = 7;
constexpr int kTmaBatchAxes = 3;

template <class T>
WG_INLINE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
WG_INLINE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T>
WG_INLINE constexpr T ceilDiv(T a, T b) {
  return (a + b - 1) / b;
}

// Divides numbers below 2^31 by a launch constant with a multiply and a shift.
struct Divisor {
  uint32_t value, multiplier, shift;

  static Divisor of(uint32_t value) {
    uint32_t shift = 31;
    while ((uint64_t{1} << (shift - 31)) < value) ++shift;
    return {value, uint32_t(ceilDiv<uint64_t>(uint64_t{1} << shift, value)), shift};
  }

  WG_INLINE uint32_t divide(uint32_t n) const { return uint32_t(uint64_t{n} * multiplier >> shift); }

  // Replaces `n` with the quotient and returns the remainder.
  WG_INLINE uint32_t peel(uint32_t& n) const {
    const uint32_t quotient = divide(n);
    const uint32_t remainder = n - quotient * value;
    n = quotient;
    return remainder;
  }
};

// A batch of matrices. Strides count elements, and a stride of 0 broadcasts.
struct View {
  char* data;  // null when the launch has no such operand
  int64_t rowStride, colStride;
  int32_t rows, cols;
  DType dtype;
  bool transposed;    // neighbours in memory run down a column instead of along a row
  uint8_t alignment;  // bytes, up to 16, that divide the start of every such run; 0 if it is not contiguous
  int64_t batchStrides[kMaxBatchAxes];
};

// The elements of a quantized operand that share a scale, on its free axis and along K.
struct Blocks {
  Divisor free, depth;
};

// How scheduler.h numbers the tiles. With multicast, a "tile" here is the block of tiles of one cluster.
struct Schedule {
  uint32_t tiles;        // in the whole launch
  Divisor batchTiles;    // in one matrix
  Divisor bandTiles;     // in one band of tile rows
  Divisor bandRows;      // tile rows in a full band
  Divisor lastBandRows;  // and in the last one
  uint32_t lastBand;
  uint32_t tileCols;
  Divisor batches;  // matrices; the outermost batch axis then numbers the slices of K, if there are several
  uint32_t sliceBlocks;  // K blocks in each of the slices * clusterK parts
  uint32_t longSlices;   // the first parts take one block more
  uint8_t clusterM, clusterN, clusterK;
  int32_t tileM, tileN;  // for code that does not know them at compile time
  uint32_t* counter;  // hands tiles to persistent kernels; zero between launches, and not the previous one's
};

// How one operand's tile is cut into TMA boxes, each 128 bytes wide or, for 4 bits, 64.
struct TmaBoxes {
  uint32_t rows;      // in one box
  uint32_t count;     // issued by one block for one stage
  int32_t lastStart;  // on the free axis, beyond which no tile (K-major) or box (MN-major) is loaded
  bool streams;       // is of no more use in L2 afterwards
};

// Shared memory as the planner laid it out. Offsets are in bytes.
struct SharedLayout {
  uint32_t stages, stageBytes, bOffset, annexOffset, loadBytes;
  uint32_t stagingOffset, warpStagingBytes, partialsOffset;
  TmaBoxes a, b, out;
};

// One of the two copies of a repack launch, in 16-byte words of its destination.
struct RepackJob {
  uint32_t words, blocks, elementBytes;
  Divisor rowWords, rows;
};

// One axis of a convolution's window.
struct Window {
  Divisor places, taps;  // of the output, and of the filter
  int32_t extent, stride, padding, dilation;
};

// The images from which `a` is read in a convolution (patches.h). They are dense, with `depth` channels.
struct Patches {
  Window down, across;
  Divisor tapDepth;  // of K, of which the channels beyond `depth` are zero
  int32_t images, depth;
};

// What a launch of the kernels in between/ does.
struct Pass {
  bool quads;              // a thread's elements come in runs of four neighbours, instead of singly
  bool multiplies;         // instead of adding
  bool causal;             // of softmax
  bool centres;            // a norm subtracts the mean
  bool measures, applies;  // a row that is cut into tiles takes one launch for each
  uint32_t keeps, room;    // of topK: results for each tile, and keys in its buffer
};

// The bits of a status word (status.h).
constexpr uint32_t kBadOffsets = 1, kBadRow = 2, kRanksDisagree = 4, kRankLost = 8;
constexpr int kMaxOperands = 9;

// Null for a buffer that has none.
struct Status {
  uint32_t* out;
  const uint32_t* inputs[kMaxOperands];
};

struct alignas(64) TensorMap {
  uint64_t opaque[16];
};

struct Params {
  Schedule schedule;
  SharedLayout shared;
  uint32_t prefetchBlocks;  // K blocks to pull into L2 while the previous kernel is still running
  uint32_t earlyBlocks;     // blocks that may even load their operands then; see overlap.cuh
  bool fused;               // the epilogue has something to do
  bool gated;               // the outermost batch axis tells gate from up
  bool tf32;                // operands are rounded to 11 bits
  bool integerSums;         // of i8, which fragments hold as the bits of their floats
  uint8_t scaleSteps;       // of 32 along K, after which sums are scaled; 0 leaves that to the epilogue
  uint32_t team;            // threads that share a tile of a helper
  Activation activation;
  uint8_t batchAxes;
  double alpha, beta;
  uint64_t seed;
  Divisor batchShape[kMaxBatchAxes];  // innermost axis first
  View a, b, out, c, bias;
  View offsets, rows;  // dense, of i32: where each expert's rows end, and which rows of `a` to gather
  // An annex holds the operand's scales or, if it is sparse, its pattern (coded.h). Its rows run along K.
  View aAnnex, bAnnex;
  Blocks aBlocks, bBlocks;
  Status status;
  RepackJob repack[2];
  Patches patches;
  Pass pass;
  TensorMap aMap, bMap, outMap;
};

}  // namespace warpgemm
