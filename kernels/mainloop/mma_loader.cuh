// One operand of the mma.sync family on its way from global to shared memory.
#pragma once

#include "mainloop/mma_tile.cuh"
#include "mainloop/tile_source.cuh"
#include "mainloop/word_copies.cuh"
#include "ptx/global.cuh"

namespace warpgemm {

// A thread's share of `Words` words of each row, from `FirstWord` on, of successive tiles along K.
// Unless a tile is known to be `Whole`, what lies beyond the operand is not read and arrives as zeros.
template <class Layout, int Threads, int FirstWord, int Words>
class WordLoader {
  static constexpr int kRowStep = Threads / Words, kCount = ceilDiv(Layout::kRows, kRowStep);
  static_assert(Threads % Words == 0 && kRowStep % 8 == 0 && (Layout::kRows % kRowStep == 0 || kCount == 1));

 public:
  WG_DEVICE explicit WordLoader(const TileSource& source) : pitch_(source.pitch) {
    const int shift = Layout::kShifted ? source.shiftOf(row()) : 0;
    source_ = source.first + row() * pitch_ + word() * 16 - shift;
    rowsLeft_ = source.rows - row();
    colsLeft_ = source.cols + shift / 2 - word() * 8;
  }

  // Starts part `part` of `Parts` of the next tile.
  template <bool Whole, int Parts>
  WG_DEVICE void request(uint32_t tile, int part) {
    WG_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (i * Parts / kCount != part || idle()) continue;
      copies_.template start<Whole>(i, destination(tile, i), source(i), bytes(i));
    }
  }

  // Call once all parts have been requested.
  WG_DEVICE void finish(uint32_t tile) {
    WG_UNROLL
    for (int i = 0; i < kCount && !idle(); ++i) copies_.land(i, destination(tile, i), bytes(i));
    advance();
  }

  // Pulls the next `tiles` tiles into L2.
  WG_DEVICE void prefetch(int tiles) const {
    WordLoader ahead = *this;
    WG_ROLLED
    for (int tile = 0; tile < tiles && !idle() && word() % 4 == 0; ++tile, ahead.advance()) {
      WG_UNROLL
      for (int i = 0; i < kCount; ++i) {
        if (i * kRowStep < ahead.rowsLeft_ && ahead.colsLeft_ > 0) ptx::prefetchToL2(ahead.source(i));
      }
    }
  }

 private:
  static WG_DEVICE int row() { return threadIdx.x / Words; }
  static WG_DEVICE int word() { return FirstWord + threadIdx.x % Words; }
  static WG_DEVICE bool idle() { return kRowStep > Layout::kRows && row() >= Layout::kRows; }
  WG_DEVICE const char* source(int i) const { return source_ + i * kRowStep * pitch_; }

  WG_DEVICE int bytes(int i) const { return i * kRowStep < rowsLeft_ ? bytesWithin(colsLeft_) : 0; }
  static WG_DEVICE uint32_t destination(uint32_t tile, int i) {
    return tile + Layout::offset(row(), word()) + Layout::offset(i * kRowStep, 0);
  }

  WG_DEVICE void advance() {
    source_ += Layout::kDepth * (Layout::kKMajor ? 2 : pitch_);
    (Layout::kKMajor ? colsLeft_ : rowsLeft_) -= Layout::kDepth;
  }

  WordCopies<kCount> copies_;
  const char* source_;
  const int64_t pitch_;
  int rowsLeft_, colsLeft_;
};

template <class Shape, bool Shifted, int Threads>
struct MmaOperand {
  using Layout = std::conditional_t<Shifted, ShiftedTile<Shape>, SwizzledTile<Shape>>;

  const Layout layout;
  WordLoader<Layout, Threads, 0, Shape::kWords> words;
  WordLoader<Layout, Threads, Shape::kWords, 1> overhang;  // of shifted rows

  WG_DEVICE MmaOperand(const TileSource& source, int warpStart)
      : layout(warpStart, source.shiftOf(laneIndex() / 4)), words(source), overhang(source) {}

  WG_DEVICE void prefetch(int tiles) const { words.prefetch(tiles); }

  template <bool Whole, int Parts>
  WG_DEVICE void request(uint32_t tile, int part) {
    words.template request<Whole, Parts>(tile, part);
    if constexpr (Shifted) overhang.template request<false, Parts>(tile, part);
  }

  WG_DEVICE void finish(uint32_t tile) {
    words.finish(tile);
    if constexpr (Shifted) overhang.finish(tile);
  }
};

}  // namespace warpgemm
