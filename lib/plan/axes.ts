/** Several tensors of a program as views along axes that they share. */
import { broadcastStrides, collapseAxes, type Axis } from '../layout';
import { makeView, type Placed, type View } from './view';

/** A tensor of a program: at the start of its slot, or `within` it by its offset. */
export type Bound = Placed & { slot: number; within?: boolean };

/** Those of `shape`, with the stride of each tensor as it broadcasts to that shape. */
export function axesOf(shape: readonly number[], tensors: readonly Placed[]): Axis[] {
  const strides = tensors.map(({ layout }) => broadcastStrides(layout.shape, layout.strides, shape.length));
  return shape.map((extent, axis) => ({ extent, strides: strides.map((each) => each[axis]) }));
}

export interface Frame {
  /** Absent ones have one element. */
  rows?: Axis;
  cols?: Axis;
  /** Innermost first. */
  batch: readonly Axis[];
}

export function viewsIn({ rows, cols, batch }: Frame, tensors: readonly Bound[]): View[] {
  return tensors.map(({ layout, offset, slot, within }, index) =>
    makeView({
      slot,
      offset: within ? offset : 0,
      misalignment: offset % 16,
      dtype: layout.dtype,
      rows: rows?.extent ?? 1,
      cols: cols?.extent ?? 1,
      rowStride: rows?.strides[index] ?? 0,
      colStride: cols?.strides[index] ?? 0,
      batchStrides: batch.map(({ strides }) => strides[index]),
    }),
  );
}

export function extentsOf(axes: readonly Axis[]): number[] {
  return axes.map(({ extent }) => extent);
}

/** For an operation on single elements, in any order. The first tensor is written. */
export function frameOf(tensors: readonly Placed[]): Frame {
  const shared = axesOf(tensors[0].layout.shape, tensors);
  const [cols, ...batch] = collapseAxes(shared.sort((x, y) => x.strides[0] - y.strides[0]));
  // Columns follow the destination's memory and, if a source runs another way, rows follow that.
  const [rows] = batch.splice(
    Math.max(
      batch.findIndex(({ strides }) => strides.includes(1)),
      0,
    ),
    1,
  );
  return { rows, cols, batch };
}
