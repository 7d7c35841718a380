/** Lays out a plan's temporary matrices. */
import { BYTES, type DType } from '../dtype';
import { roundUp } from '../math';
import { Slot } from './step';
import { makeView, type View } from './view';

/** A GPU's queue always holds this much scratch (native/cuda/cuda_queue.cpp). */
export const WORKSPACE_BYTES = 31 * 2 ** 20;

/** Rows start on 16 bytes, and long ones on a cache line. */
export function scratchPitch(cols: number, dtype: DType): number {
  const bytes = cols * BYTES[dtype];
  return roundUp(bytes, bytes > 2048 ? 128 : bytes > 256 ? 32 : 16) / BYTES[dtype];
}

export class Scratch {
  bytes = 0;

  /** A row-major batch, which repeats along batch axes of extent 1. */
  take(dtype: DType, rows: number, cols: number, batchShape: readonly number[]): View {
    const rowStride = scratchPitch(cols, dtype);
    let size = rows * rowStride;
    const batchStrides = batchShape.map((extent) => {
      const stride = extent > 1 ? size : 0;
      size *= extent;
      return stride;
    });
    const offset = this.bytes;
    this.bytes += roundUp(size * BYTES[dtype], 256);
    return makeView({
      slot: Slot.scratch,
      offset,
      misalignment: 0,
      dtype,
      rows,
      cols,
      rowStride,
      colStride: 1,
      batchStrides,
    });
  }
}
