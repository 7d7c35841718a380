/** The plan of kernels/combine.h: weighted sums of chosen rows. */
import { BYTES } from '../dtype';
import { HELPERS } from './catalogue';
import { NO_STEPS, Slot, threadPerTile, type Steps } from './step';
import { indexView, matrixView, type Placed } from './view';

export interface Combination<T> {
  out: T;
  source: T;
  /** For each row of `out`, the rows of `source` that it takes. */
  rows: T;
  /** In the dtype of the sums. */
  weights: T;
}

export function planCombine({ out, source, rows, weights }: Combination<Placed>, checks: boolean): Steps {
  const { shape, size, dtype } = out.layout;
  if (size === 0) return NO_STEPS;
  const step = {
    ...threadPerTile(HELPERS.combine, { rows: shape[0], cols: shape[1] }, []),
    out: matrixView(Slot.out, out),
    a: matrixView(Slot.a, source),
    b: matrixView(Slot.b, weights),
    rows: indexView(Slot.rows, shape[0], rows.layout.size / shape[0]),
  };
  return { steps: [step], scratchBytes: 0, outBytes: size * BYTES[dtype], checks };
}
