/** Sets of random operands for one case, each in memory of its own. */
import { gemm, random, scope, zeros, type DeviceName, type Matrix, type OperandDType } from '../lib';
import { BYTES } from '../lib/dtype';
import { roundUp } from '../lib/math';
import type { Case } from './case';

export interface OperandSet {
  a: Matrix<OperandDType>;
  b: Matrix<OperandDType>;
  out: Matrix<OperandDType>;
}

/** Every set starts on 256 bytes, as a new matrix would, plus the case's offset. */
export function makeOperands(
  { m, n, k, batches, layout, dtype, offset = 0, chained }: Case,
  count: number,
  device: DeviceName,
): OperandSet[] {
  const carve = (rows: number, cols: number, transposed: boolean, seed?: number): Matrix<OperandDType>[] => {
    const size = batches * rows * cols;
    const stored = [...(batches > 1 ? [batches] : []), ...(transposed ? [cols, rows] : [rows, cols])];
    const make = (shape: number[]): Matrix<OperandDType> =>
      seed ? random(shape, { dtype, device, seed }) : zeros(shape, { dtype, device });
    const pool =
      count === 1 && offset === 0 ? undefined : make([count, roundUp(size + offset, 256 / BYTES[dtype])]);
    return Array.from({ length: count }, (_, index) => {
      const view =
        pool
          ?.slice(0, index, index + 1)
          .slice(1, offset, offset + size)
          .reshape(stored) ?? make(stored);
      return transposed ? view.T : view;
    });
  };
  const [a, b, out] = [
    carve(m, k, layout[0] === 't', 1),
    carve(k, n, layout[1] === 't', 2),
    carve(m, n, false),
  ];
  if (!chained) return a.map((_, index) => ({ a: a[index], b: b[index], out: out[index] }));

  // Scaled weights keep the values the same size all along the chain.
  for (const weights of b) {
    gemm(zeros([k, 0], { dtype, device }), zeros([0, n], { dtype, device }), {
      c: weights,
      beta: k ** -0.5,
      out: weights,
    });
  }
  return b.map((_, index) => ({ a: index > 0 ? out[index - 1] : a[0], b: b[index], out: out[index] }));
}

/** Runs `use` on the sets that `make` gives, and frees them. */
export async function usingOperands<T>(
  make: () => OperandSet[],
  use: (sets: OperandSet[]) => Promise<T>,
): Promise<T> {
  const sets = scope(make);
  try {
    return await use(sets);
  } finally {
    for (const { a, b, out } of sets) for (const matrix of [a, b, out]) matrix.dispose();
  }
}
