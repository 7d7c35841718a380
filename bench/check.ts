/** Verifies every element of a few products by each kernel of a device. */
import { kernels, matrix, scope, type DeviceName, type KernelInfo } from '../lib';
import { LAYOUTS, shapeLabel, widthOf, type Case } from './case';
import { makeOperands, multiply, type OperandSet } from './operands';
import { offsetsOf } from './routing';
import { uniform } from './uniform';

export interface Verdict {
  kernel: string;
  products: number;
  faults: string[];
}

type Shape = Omit<Case, 'dtype' | 'layout'>;

/** Whole and partial tiles; misaligned rows; a K that is split; a batch. */
const SHAPES: Shape[] = [
  { m: 280, n: 296, k: 200, batches: 1 },
  { m: 67, n: 131, k: 75, batches: 1, offset: 1 },
  { m: 16, n: 72, k: 1104, batches: 1 },
  { m: 24, n: 40, k: 16, batches: 300 },
];

interface Values {
  a: Float32Array;
  b: Float32Array;
  results: Float32Array;
}

/** Small integers, whose sums are exact in any order. */
function valuesFor(each: Case): Values {
  const { m, n, k, batches, gated, experts } = each;
  const [next, width, offsets] = [uniform(k), widthOf(each), offsetsOf(each)];
  const [a, b] = [batches * m, (experts ?? batches) * width].map((extent) =>
    Float32Array.from({ length: extent * k }, () => Math.floor(next() * 7) - 3),
  );
  const sum = (row: number, col: number): number => {
    const first = (experts ? offsets.findIndex((end) => row < end) : Math.floor(row / m)) * k * width + col;
    let total = 0;
    for (let i = 0; i < k; i++) total += a[row * k + i] * b[first + i * width];
    return total;
  };
  const results = Float32Array.from({ length: batches * m * n }, (_, index) => {
    const [row, col] = [Math.floor(index / n), index % n];
    return sum(row, col) * (gated ? sum(row, n + col) : 1);
  });
  return { a, b, results };
}

export type Multiply = (each: Case, set: OperandSet) => void;

function faultOf(each: Case, values: Values, device: DeviceName, run: Multiply): string | undefined {
  try {
    return scope(() => {
      const [set] = makeOperands(each, 1, device);
      set.a.write(values.a);
      set.b.write(values.b);
      set.out.write(values.results.map(() => NaN));
      run(each, set);
      const rounded = matrix(values.results, { dtype: each.dtype, device: 'cpu' });
      const [actual, expected] = [set.out.readSync(), rounded.readSync()];
      const index = actual.findIndex((value, i) => value !== expected[i]);
      return index < 0 ? undefined : `element ${index} is ${actual[index]}, not ${expected[index]}`;
    });
  } catch (error) {
    return (error as Error).message;
  }
}

function casesFor({ name: kernel, dtypes, precisions, forms }: KernelInfo): Case[] {
  const shapes = forms.flatMap((form) =>
    SHAPES.filter(({ batches }) => batches === 1 || !form.includes('grouped')).map((shape) => ({
      ...shape,
      name: form,
      gated: form.includes('gated'),
      ...(form.includes('grouped') && { experts: 5, skewed: true }),
    })),
  );
  return shapes.flatMap((shape) =>
    dtypes.flatMap((dtype) =>
      LAYOUTS.map((layout) => ({
        ...shape,
        dtype,
        layout,
        kernel,
        precision: dtype === 'f32' ? precisions[0] : undefined,
      })),
    ),
  );
}

export function* checkKernels(device: DeviceName, run: Multiply = multiply): Generator<Verdict> {
  const known = new Map<string, Values>();
  for (const kernel of kernels(device)) {
    const cases = casesFor(kernel);
    const faults = cases.flatMap((each) => {
      const title = `${each.name} ${shapeLabel(each)}`;
      const values = known.get(title) ?? valuesFor(each);
      known.set(title, values);
      const fault = faultOf(each, values, device, run);
      return fault ? [`${title} ${each.dtype} ${each.layout}: ${fault}`] : [];
    });
    yield { kernel: kernel.name, products: cases.length, faults };
  }
}
