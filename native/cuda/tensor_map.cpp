// The descriptors from which TMA works.
#include <cuda.h>

#include <cstring>

#include "cuda/gpu.h"
#include "dtype.h"

namespace warpgemm {
namespace {

template <class Function>
Function* driverFunction(const char* name) {
  void* function;
  check(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault), "finding TMA");
  require(function, "the driver encodes tensor maps");
  return reinterpret_cast<Function*>(function);
}

CUtensorMapDataType typeOf(const TensorMapSpec& spec) {
  const int size = sizeOf(spec.dtype);
  return spec.tf32   ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
         : size == 8 ? CU_TENSOR_MAP_DATA_TYPE_UINT64
         : size == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
         : size == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                     : CU_TENSOR_MAP_DATA_TYPE_UINT8;
}

CUresult encodeMatrices(const TensorMapSpec& spec, void* data, CUtensorMap& map) {
  static const auto encode = driverFunction<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  constexpr uint32_t kDense[5] = {1, 1, 1, 1, 1};
  return encode(
      &map, typeOf(spec), 5, data, spec.extents, spec.strideBytes, spec.box, kDense,
      CU_TENSOR_MAP_INTERLEAVE_NONE,
      spec.box[0] * sizeOf(spec.dtype) == 64 ? CU_TENSOR_MAP_SWIZZLE_64B : CU_TENSOR_MAP_SWIZZLE_128B,
      CUtensorMapL2promotion(spec.promotion), CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

// TMA steps through the first corners of the windows. These range from `lower` to the image's end plus
// `upper`.
CUresult encodeImages(const TensorMapSpec& spec, const Patches& g, void* data, CUtensorMap& map) {
  static const auto encode = driverFunction<decltype(cuTensorMapEncodeIm2col)>("cuTensorMapEncodeIm2col");
  const auto upperOf = [](const Window& w) { return w.padding - int(w.taps.value - 1) * w.dilation; };
  const uint64_t depth = g.depth, width = g.across.extent, height = g.down.extent;
  const uint64_t extents[] = {depth, width, height, uint64_t(g.images)},
                 pixelBytes = depth * sizeOf(spec.dtype);
  const uint64_t strideBytes[] = {pixelBytes, pixelBytes * width, pixelBytes * width * height};
  const int lower[] = {-g.across.padding, -g.down.padding}, upper[] = {upperOf(g.across), upperOf(g.down)};
  const uint32_t steps[] = {1, uint32_t(g.across.stride), uint32_t(g.down.stride), 1};
  return encode(&map, typeOf(spec), 4, data, extents, strideBytes, lower, upper, spec.box[0], spec.box[1],
                steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                CUtensorMapL2promotion(spec.promotion), CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

}  // namespace

void encodeTensorMap(const TensorMapSpec& spec, void* data, TensorMap& map) {
  static_assert(sizeof(TensorMap) == sizeof(CUtensorMap));
  CUtensorMap encoded;
  const CUresult status =
      spec.patches ? encodeImages(spec, *spec.patches, data, encoded) : encodeMatrices(spec, data, encoded);
  require(status == CUDA_SUCCESS, "the driver accepts the tensor map");
  memcpy(&map, &encoded, sizeof map);
}

}  // namespace warpgemm
