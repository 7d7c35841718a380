/** Verifies every element of a few products by each kernel of a device. */
import { kernels, matrix, scope, type DeviceName, type KernelInfo } from '../lib';
import { resolveDevice } from '../lib/device';
import { OPERAND_DTYPES, type HalfDType } from '../lib/dtype';
import { roundUp } from '../lib/math';
import { LAYOUTS, shapeLabel, widthOf, type Case } from './case';
import {
  betweenTrials,
  convolutionTrials,
  firstDifference,
  smallIntegers,
  type Trials,
} from './check-between';
import type { FormatName } from './formats';
import { makeOperands, multiply, withFormat, type OperandSet } from './operands';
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

const placeAlongK = (k: number): number => (k % 32 === 0 ? 0 : (k % 4) % 3 === 0 ? 1 : 2);

/** For each way of reading operands, a format that loses nothing of these values. */
const FORMATS: Record<string, FormatName | undefined> = {
  fp8: 'fp8-blocks',
  int8: 'int8',
  weights8: 'weights-fp8',
  weights4: 'weights-int4',
  sparse: 'sparse',
};

/** Small integers, whose sums are exact in any order. */
function valuesFor(each: Case): Values {
  const { m, n, k, batches, gated, experts } = each;
  const [next, width, offsets] = [uniform(k), widthOf(each), offsetsOf(each)];
  const [a, b] = [batches * m, (experts ?? batches) * width].map((extent) => smallIntegers(extent * k, next));
  if (each.format) {
    // Two of four weights are zero, and 7 leads every block, so that its scale is a power of two.
    a.forEach((_, i) => (i % k) % 32 === 0 && (a[i] = 7));
    b.forEach((value, i) => (b[i] = [7, value, 0][placeAlongK(Math.floor(i / width) % k)]));
  }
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
  return scope(() => {
    const [plain] = makeOperands({ ...each, format: undefined }, 1, device);
    plain.a.write(values.a);
    plain.b.write(values.b);
    const set = each.format ? withFormat(each.format, plain) : plain;
    if (set.coded && each.format === 'int8')
      Object.assign(set.coded, { a: set.a.to({ dtype: 'i8' }), b: set.b.to({ dtype: 'i8' }) });
    set.out.write(values.results.map(() => NaN));
    run(each, set);
    const rounded = matrix(values.results, { dtype: set.out.dtype, device: 'cpu' });
    return firstDifference(set.out.readSync(), rounded.readSync());
  });
}

function casesFor({ name: kernel, dtypes, formats, precisions, forms }: KernelInfo, half: HalfDType): Case[] {
  const shapes = forms
    .filter((form) => form !== 'convolution')
    .flatMap((form) =>
      SHAPES.filter(({ batches }) => batches === 1 || !form.includes('grouped')).map((shape) => ({
        ...shape,
        name: form,
        gated: form.includes('gated'),
        ...(form.includes('grouped') && { experts: 5, skewed: true }),
      })),
    );
  const narrow = formats
    .flatMap((name) => FORMATS[name] ?? [])
    .flatMap((format) =>
      shapes.map((shape): Case => ({
        ...shape,
        // The halves of a sparse `b` must meet at the end of a strip.
        n: shape.gated ? roundUp(shape.n, 16) : shape.n,
        k: roundUp(shape.k, 2),
        dtype: half,
        layout: 'nt',
        kernel,
        format: format === 'fp8-blocks' && shape.gated ? 'fp8-rows' : format,
      })),
    );
  const dense = shapes.flatMap((shape) =>
    OPERAND_DTYPES.filter((dtype) => dtypes.includes(dtype)).flatMap((dtype) =>
      LAYOUTS.map((layout) => ({
        ...shape,
        dtype,
        layout,
        kernel,
        precision: dtype === 'f32' ? precisions[0] : undefined,
      })),
    ),
  );
  return [...dense, ...narrow];
}

function verdictOn(kernel: string, trials: Trials): Verdict {
  const faults = Object.entries(trials).flatMap(([title, trial]) => {
    try {
      const fault = trial();
      return fault ? [`${title}: ${fault}`] : [];
    } catch (error) {
      return [`${title}: ${(error as Error).message}`];
    }
  });
  return { kernel, products: Object.keys(trials).length, faults };
}

export function* checkKernels(device: DeviceName, run: Multiply = multiply): Generator<Verdict> {
  const { target } = resolveDevice(device);
  const half = target.kernels.some(({ onlyF16 }) => onlyF16) ? 'f16' : 'bf16';
  const known = new Map<string, Values>();
  for (const kernel of kernels(device)) {
    const trials = convolutionTrials(kernel, device);
    for (const each of casesFor(kernel, half)) {
      const title = `${each.name} ${shapeLabel(each)}${each.format ? ` ${each.format}` : ''}`;
      const values = known.getOrInsertComputed(title, () => valuesFor(each));
      trials[`${title} ${each.dtype} ${each.layout}`] = (): string | undefined =>
        faultOf(each, values, device, run);
    }
    yield verdictOn(kernel.name, trials);
  }
  if (target.kind === 'gpu') yield verdictOn('between products', betweenTrials(device));
}
