// Copies, conversions, gathers and fills on the CPU.
#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include <map>

#include "combine.h"
#include "cpu/kernels.h"
#include "cpu/ranges.h"
#include "quantize.h"
#include "random.h"
#include "sparsify.h"

namespace warpgemm::cpu {
namespace {

// Cloned so that the loops of bit operations vectorise as widely as the processor allows.
template <class To, class From>
#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
void convertAll(const From* from, To* to, size_t count) {
  for (size_t i = 0; i < count; ++i) to[i] = convert<To>(from[i]);
}

template <class F>
void withTypes(DType from, DType to, F f) {
  withType(from, [&](auto source) { withType(to, [&](auto target) { f(source, target); }); });
}

void copy(const Params& p) {
  const View &in = p.a, &out = p.out;
  const int tileM = p.schedule.tileM, tileN = p.schedule.tileN;
  withTypes(in.dtype, out.dtype, [&](auto source, auto target) {
    using From = decltype(source);
    using To = decltype(target);
    forRanges(
        p.schedule.tiles, lesser(tileM, out.rows) * lesser(tileN, out.cols), [&](size_t begin, size_t end) {
          for (size_t index = begin; index < end; ++index) {
            const Tile tile = locateTile(p.schedule, index, tileM, tileN);
            const From* from =
                matrixAt<From>(p, in, tile.batch) + tile.row * in.rowStride + tile.col * in.colStride;
            To* to = matrixAt<To>(p, out, tile.batch) + tile.row * out.rowStride + tile.col * out.colStride;
            const int rows = lesser(tileM, out.rows - tile.row), cols = lesser(tileN, out.cols - tile.col);
            for (int r = 0; r < rows; ++r, from += in.rowStride, to += out.rowStride) {
              if (in.colStride == 1 && out.colStride == 1) {
                convertAll(from, to, cols);
              } else {
                for (int c = 0; c < cols; ++c) to[c * out.colStride] = convert<To>(from[c * in.colStride]);
              }
            }
          }
        });
  });
}

void combine(const Params& p) { forEachTile(p, 4 * greater(p.rows.cols, 1), combineTile); }
void decode(const Params& p) { forEachTile(p, 4, decodeTile); }
void sparsify(const Params& p) { forEachTile(p, 32, sparsifyTile); }

void quantize(const Params& p) {
  forEachTile(p, size_t(p.schedule.tileM) * p.schedule.tileN, [](const Params& p, uint32_t index) {
    quantizeTile(p, index, 0, 1, [](float largest) { return largest; });
  });
}

void zeros(const Params& p) {
  const size_t size = sizeOf(p.out.dtype);
  forRanges(elementsToFill(p), 1,
            [&](size_t begin, size_t end) { memset(p.out.data + begin * size, 0, (end - begin) * size); });
}

void random(const Params& p) {
  withType(p.out.dtype, [&](auto element) {
    using Element = decltype(element);
    forRanges(elementsToFill(p), 1, [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i)
        reinterpret_cast<Element*>(p.out.data)[i] = randomElement<Element>(p.seed, i);
    });
  });
}

}  // namespace

void convertRun(const char* from, DType fromType, char* to, DType toType, size_t count) {
  if (fromType == toType) return void(memcpy(to, from, count * sizeOf(toType)));
  withTypes(fromType, toType, [&](auto source, auto target) {
    convertAll(reinterpret_cast<const decltype(source)*>(from), reinterpret_cast<decltype(target)*>(to),
               count);
  });
}

void streamBytes(const char* from, char* to, size_t bytes) {
  size_t done = 0;
#ifdef __x86_64__
  done = -reinterpret_cast<uintptr_t>(to) % 64;
  memcpy(to, from, done);
  for (; done + 64 <= bytes; done += 64) {
    for (int word = 0; word < 4; ++word) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + done) + word,
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done) + word));
    }
  }
  _mm_sfence();
#endif
  memcpy(to + done, from + done, bytes - done);
}

Kernel findHelper(const std::string& name) {
  static const std::map<std::string, Kernel> helpers = {
      {"copyRows", copy},     {"copyTiles", copy},    {"combine", combine}, {"decode", decode},
      {"sparsify", sparsify}, {"quantize", quantize}, {"zeros", zeros},     {"random", random}};
  const auto found = helpers.find(name);
  return found == helpers.end() ? findBetween(name) : found->second;
}

}  // namespace warpgemm::cpu
