/** Verifies every element of a few products by each kernel of a device. */
import {
  gemm,
  kernels,
  matrix,
  scope,
  type DeviceName,
  type Matrix,
  type OperandDType,
  type Precision,
} from '../lib';
import { LAYOUTS, shapeLabel, type Case } from './case';
import { makeOperands } from './operands';
import { uniform } from './suites';

export interface Verdict {
  kernel: string;
  products: number;
  faults: string[];
}

/** Whole and partial tiles; misaligned rows; a K that is split; a batch. */
const SHAPES = [
  { m: 280, n: 296, k: 200, batches: 1 },
  { m: 67, n: 131, k: 75, batches: 1, offset: 1 },
  { m: 16, n: 72, k: 1104, batches: 1 },
  { m: 24, n: 40, k: 16, batches: 300 },
];

interface Values {
  a: Float32Array;
  b: Float32Array;
  sums: Float32Array;
}

/** Small integers, whose sums are exact in any order. */
function valuesFor({ m, n, k, batches }: (typeof SHAPES)[number]): Values {
  const next = uniform(k);
  const [a, b] = [m, n].map((extent) =>
    Float32Array.from({ length: batches * extent * k }, () => Math.floor(next() * 7) - 3),
  );
  const sums = Float32Array.from({ length: batches * m * n }, (_, index) => {
    const [row, col] = [Math.floor(index / n), Math.floor(index / (m * n)) * k * n + (index % n)];
    let sum = 0;
    for (let i = 0; i < k; i++) sum += a[row * k + i] * b[col + i * n];
    return sum;
  });
  return { a, b, sums };
}

export type Multiply = (
  a: Matrix<OperandDType>,
  b: Matrix<OperandDType>,
  options: { out: Matrix<OperandDType>; kernel: string; precision?: Precision },
) => unknown;

function faultOf(
  each: Case & { kernel: string },
  values: Values,
  device: DeviceName,
  multiply: Multiply,
): string | undefined {
  try {
    return scope(() => {
      const [{ a, b, out }] = makeOperands(each, 1, device);
      a.write(values.a);
      b.write(values.b);
      out.write(values.sums.map(() => NaN));
      multiply(a, b, { out, kernel: each.kernel, precision: each.precision });
      const [actual, expected] = [out, matrix(values.sums, { dtype: each.dtype, device: 'cpu' })].map((m) =>
        m.readSync(),
      );
      const index = actual.findIndex((value, i) => value !== expected[i]);
      return index < 0 ? undefined : `element ${index} is ${actual[index]}, not ${expected[index]}`;
    });
  } catch (error) {
    return (error as Error).message;
  }
}

export function* checkKernels(device: DeviceName, multiply: Multiply = gemm): Generator<Verdict> {
  const values = SHAPES.map(valuesFor);
  for (const { name: kernel, dtypes, precisions } of kernels(device)) {
    const faults = SHAPES.flatMap((shape, index) =>
      dtypes.flatMap((dtype) =>
        LAYOUTS.flatMap((layout) => {
          const each = {
            ...shape,
            dtype,
            layout,
            kernel,
            precision: dtype === 'f32' ? precisions[0] : undefined,
          };
          const fault = faultOf(each, values[index], device, multiply);
          return fault ? [`${shapeLabel(each)} ${dtype} ${layout}: ${fault}`] : [];
        }),
      ),
    );
    yield { kernel, products: SHAPES.length * dtypes.length * LAYOUTS.length, faults };
  }
}
