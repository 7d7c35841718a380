// Writes a warp's strips to the output, one staging buffer at a time. Warps do not wait for each other.
#pragma once

#include "scheduler.h"
#include "store/row_buffer.cuh"
#include "store/staging.cuh"
#include "tma_batch.cuh"

namespace warpgemm {

// With `Tma`, a warp takes two or four buffers in turn, and TMA empties them when the output is aligned.
// With `Deferred`, 16-bit results wait in registers, and the next main loop calls writeHeldPiece() between
// its products, so the Tensor Cores do not stand idle during the stores.
template <class Sums, bool Tma, bool Deferred>
class StripWriter {
 public:
  // At the least.
  static constexpr uint32_t kWarpBytes = StagingBuffer::kBytes * (Tma ? 2 : 1);

  WG_DEVICE StripWriter(const Params& p, uint32_t firstBuffer) : p_(p), buffer_{firstBuffer} {}

  WG_DEVICE void write(uint32_t batch, const Sums& sums) {
    batch_ = batch;
    row_ = sums.firstRow;
    col_ = sums.firstCol;
    const int pieces = piecesOfPairs();
    if (pieces == 0) writeFloats(sums);
    const auto writePairs = [&](auto isBf16) {
      const auto pair = [&](int strip, int i) { return sums.template pair<isBf16>(strip, i); };
      const bool defers = Deferred && (kDefersColumns || !p_.out.transposed);
      WG_ROLLED
      for (int piece = 0; piece < pieces && !defers; ++piece)
        writePairsPiece<!Deferred, !kDefersColumns>(piece, pair);
      if constexpr (Deferred) {
        // Filled on every path, or the previous tile's would stay live throughout the epilogue.
        WG_UNROLL
        for (int i = 0; i < Sums::kCount * kPairs; ++i)
          held_[i / kPairs][i % kPairs] = pair(i / kPairs, i % kPairs);
        heldPieces_ = defers ? pieces : 0;
      }
    };
    withFlags(writePairs, p_.out.dtype == DType::bf16);
  }

  WG_DEVICE void writeHeldPiece() {
    if constexpr (Deferred) {
      if (heldPieces_ > 0)
        writePairsPiece<true, kDefersColumns>(piecesOfPairs() - heldPieces_--,
                                              [&](int strip, int i) { return held_[strip][i]; });
    }
  }

  WG_DEVICE void writeAllHeld() {
    WG_ROLLED
    while (heldPieces_ > 0) writeHeldPiece();
  }

  // Shared memory must outlive the stores that read it.
  WG_DEVICE void close() {
    writeAllHeld();
    if constexpr (Tma) ptx::waitStoresRead<0>();
  }

 private:
  // Strips cut into pieces that fill a buffer. Where that leaves a remainder the last piece overlaps the one
  // before and stores some values twice, so that one TMA box serves all.
  template <int BufferCols>
  struct Pieces {
    static constexpr int kWidth = lesser(BufferCols, Sums::kWidth);
    static constexpr int kPerStrip = ceilDiv(Sums::kWidth, kWidth), kTotal = Sums::kCount * kPerStrip;
    static WG_DEVICE int strip(int piece) { return piece / kPerStrip; }
    static WG_DEVICE int col(int piece) { return lesser(piece % kPerStrip * kWidth, Sums::kWidth - kWidth); }
  };
  using Halves = Pieces<64>;
  using Floats = Pieces<32>;
  static constexpr int kPairs = Sums::kWidth / 4;

  // Held and new sums together leave few registers for the stores.
  static constexpr bool kCrowded = Deferred && Sums::kCount * Sums::kWidth > 192;
  static constexpr bool kDefersColumns = Deferred && !kCrowded;

  WG_DEVICE bool wholeWords() const {
    return p_.out.alignment == 16 && (p_.out.transposed ? p_.out.rows : p_.out.cols) % 8 == 0;
  }

  // Zero if the output cannot be written as packed pairs of 16-bit values.
  WG_DEVICE int piecesOfPairs() const {
    if (p_.out.dtype == DType::f32) return 0;
    return wholeWords() ? Halves::kTotal : p_.out.colStride == 1 ? 2 * Sums::kCount : 0;
  }

  // The flags say which major orders can occur.
  template <bool Rows, bool Columns, class Pair>
  WG_DEVICE void writePairsPiece(int piece, Pair pair) {
    if (Columns && (!Rows || p_.out.transposed)) return writeColumns(piece, pair);
    if (Rows) wholeWords() ? writeWords(piece, pair) : writeShifted(piece, pair);
  }

  // A piece is the upper or lower half of a strip.
  template <class Pair>
  WG_DEVICE void writeShifted(int piece, Pair pair) {
    static_assert(RowBuffer<Sums::kWidth>::kBytes <= kWarpBytes);
    const View& out = p_.out;
    const int row = row_ + piece / 2 * Sums::kStep + piece % 2 * 8;
    if (row >= out.rows) return;
    const RowBuffer<Sums::kWidth> buffer{buffer_.base};
    __syncwarp();
    WG_UNROLL
    for (int known = 0; known < 2 * Sums::kCount; ++known) {
      if (known == piece) buffer.fill([&](int j) { return pair(known / 2, 2 * j + known % 2); });
    }
    __syncwarp();
    buffer.template copy<kCrowded ? 1 : 2>(matrixAt<uint16_t>(p_, out, batch_) + row * out.rowStride + col_,
                                           out.rowStride, lesser(out.rows - row, 8),
                                           lesser(out.cols - col_, +Sums::kWidth));
  }

  template <class Pair>
  WG_DEVICE void writeWords(int piece, Pair pair) {
    writePiece<Halves>(
        piece,
        [&](int strip, int col) {
          buffer_.fillHalves<Halves::kWidth, false>([&](int i) { return pair(strip, col / 4 + i); });
        },
        [&](int64_t offset, int rows, int cols) {
          if constexpr (!Tma || Halves::kWidth < 64) {  // otherwise TMA has taken it
            buffer_.copyWords<Halves::kWidth>(reinterpret_cast<uint16_t*>(p_.out.data) + offset,
                                              p_.out.rowStride, rows, cols);
          }
        });
  }

  template <class Pair>
  WG_DEVICE void writeColumns(int piece, Pair pair) {
    writePiece<Halves, false>(
        piece,
        [&](int strip, int col) {
          buffer_.fillHalves<Halves::kWidth, true>([&](int i) { return pair(strip, col / 4 + i); });
        },
        [&](int64_t offset, int rows, int cols) {
          buffer_.copyColumns<Halves::kWidth>(reinterpret_cast<uint16_t*>(p_.out.data) + offset,
                                              p_.out.colStride, rows, cols);
        });
  }

  WG_DEVICE void writeFloats(const Sums& sums) {
    WG_ROLLED
    for (int piece = 0; piece < Floats::kTotal; ++piece) {
      writePiece<Floats>(
          piece,
          [&](int strip, int col) { buffer_.fillFloats<Floats::kWidth>(&sums.values[strip][col / 2]); },
          [&](int64_t offset, int rows, int cols) { buffer_.copyFloats(p_.out, offset, rows, cols); });
    }
  }

  template <class Cut, bool MayUseTma = Tma, class Fill, class Copy>
  WG_DEVICE void writePiece(int piece, Fill fill, Copy copy) {
    const View& out = p_.out;
    const int row = row_ + Cut::strip(piece) * Sums::kStep, col = col_ + Cut::col(piece);
    if (row >= out.rows || col >= out.cols) return;
    if constexpr (MayUseTma) {
      // A warp's buffers start at a multiple of their whole size from the start of the staging area.
      const uint32_t start = ptx::sharedBase() + p_.shared.stagingOffset,
                     wrap = p_.shared.warpStagingBytes - 1;
      const uint32_t offset = buffer_.base - start;
      buffer_.base = start + ((offset & ~wrap) | ((offset + StagingBuffer::kBytes) & wrap));
      p_.shared.warpStagingBytes > kWarpBytes ? ptx::waitStoresRead<3>() : ptx::waitStoresRead<1>();
    }
    __syncwarp();
    WG_UNROLL
    for (int known = 0; known < Cut::kTotal; ++known) {  // registers cannot be indexed at run time
      if (known == piece) fill(Cut::strip(known), Cut::col(known));
    }
    if constexpr (MayUseTma) {
      if (p_.shared.out.count) {
        ptx::fenceForTma();
        __syncwarp();
        if (laneIndex() == 0)
          ptx::storeBox(p_.outMap, col, row, tmaBatchIndex(p_, out, batch_), buffer_.base);
        return;
      }
    }
    __syncwarp();
    copy(batchOffset(p_, out, batch_) + row * out.rowStride + col * out.colStride, lesser(out.rows - row, 16),
         lesser(out.cols - col, +Cut::kWidth));
  }

  const Params& p_;
  StagingBuffer buffer_;
  uint32_t batch_ = 0;
  int row_ = 0, col_ = 0;
  int heldPieces_ = 0;
  uint32_t held_[Sums::kCount][kPairs];
};

}  // namespace warpgemm
