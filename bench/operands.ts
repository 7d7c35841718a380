/** Sets of random operands for one case, each in memory of its own. */
import {
  gemm,
  groupedGemm,
  matrix,
  random,
  scope,
  zeros,
  type DeviceName,
  type GemmOptions,
  type GroupedOptions,
  type Matrix,
  type OperandDType,
} from '../lib';
import { BYTES } from '../lib/dtype';
import { MAX_EXTENT } from '../lib/layout';
import { product, roundUp } from '../lib/math';
import { widthOf, type Case } from './case';
import { offsetsOf } from './routing';

export interface OperandSet {
  a: Matrix<OperandDType>;
  b: Matrix<OperandDType>;
  out: Matrix<OperandDType>;
  c?: Matrix<OperandDType>;
  bias?: Matrix<OperandDType>;
  offsets?: Matrix<'i32'>;
}

/** The call that a case times. */
export function optionsFor(
  { kernel, precision, activation, gated }: Case,
  { out, c, bias, offsets }: OperandSet,
): GemmOptions | GroupedOptions {
  return { out, c, bias, kernel, precision, activation, gated, ...(offsets && { offsets }) };
}

export function multiply(benchmark: Case, set: OperandSet): void {
  const options = optionsFor(benchmark, set);
  if ('offsets' in options) groupedGemm(set.a, set.b, options);
  else gemm(set.a, set.b, options);
}

/** Every set starts on 256 bytes, as a new matrix would, plus the case's offset. */
export function makeOperands(benchmark: Case, count: number, device: DeviceName): OperandSet[] {
  const { m, n, k, batches, layout, dtype, offset = 0, chained, experts } = benchmark;
  const batch = batches > 1 ? [batches] : [];
  const carve = (
    rows: number,
    cols: number,
    transposed: boolean,
    seed?: number,
    leading = batch,
  ): Matrix<OperandDType>[] => {
    const size = product(leading) * rows * cols;
    const stored = [...leading, ...(transposed ? [cols, rows] : [rows, cols])];
    const make = (shape: number[]): Matrix<OperandDType> =>
      seed ? random(shape, { dtype, device, seed }) : zeros(shape, { dtype, device });
    const pool =
      (count === 1 && offset === 0) || size > MAX_EXTENT / 2
        ? undefined
        : make([count, roundUp(size + offset, 256 / BYTES[dtype])]);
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
    carve(k, widthOf(benchmark), layout[1] === 't', 2, experts ? [experts] : batch),
    carve(m, n, false),
  ];
  const c = benchmark.residual ? carve(m, n, false, 3) : [];
  const bias = benchmark.bias ? random([widthOf(benchmark)], { dtype, device, seed: 4 }) : undefined;
  const offsets = experts ? matrix(offsetsOf(benchmark), { dtype: 'i32', device }) : undefined;
  if (!chained)
    return a.map((_, index) => ({
      a: a[index],
      b: b[index],
      out: out[index],
      c: c.at(index),
      bias,
      offsets,
    }));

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
    for (const { a, b, out, c, bias, offsets } of sets)
      for (const each of [a, b, out, c, bias, offsets]) each?.dispose();
  }
}
