/** From a call to a checked problem: shapes and dtypes validated, batch axes broadcast and merged. */
import type { Call } from './call';
import { FLOAT_DTYPES, OPERAND_DTYPES, type OperandDType, type Precision } from './dtype';
import { failure, mismatch, show } from './errors';
import {
  broadcastShapes,
  broadcastStrides,
  collapseAxes,
  Layout,
  mergeAxes,
  sameShape,
  type Axis,
} from './layout';
import { product } from './math';
import { checkOneOf } from './options';
import { Slot, type Activation } from './plan/step';
import { makeView, transposeView, type Placed, type View } from './plan/view';

export interface Problem {
  dtype: OperandDType;
  /** `'full'` unless the dtype is `f32`. */
  precision: Precision;
  m: number;
  n: number;
  k: number;
  /** Innermost axis first. */
  batchShape: readonly number[];
  batches: number;
  a: View;
  b: View;
  out: View;
  c?: View;
  bias?: View;
  activation?: Activation;
}

type Operands = Pick<Call, 'beta' | 'activation' | 'outDtype' | 'precision'> & {
  a: Placed;
  b: Placed;
  c?: Placed;
  bias?: Placed;
  out?: Placed;
};

/** Also gives the layout of the result as the caller sees it. */
export function checkProblem(call: Operands): { problem: Problem; result: Layout } {
  const dtype = checkDTypes(call);
  const [a, b] = [call.a.layout, call.b.layout];
  const refuse = (reason: string): Error =>
    failure('ERR_SHAPE', `gemm: cannot multiply ${show(a.shape)} by ${show(b.shape)}: ${reason}`);
  if (a.shape.length === 0 || b.shape.length === 0) throw refuse('an operand needs at least one axis');

  // A vector is a matrix of one row on the left, or one column on the right; the result lacks that axis.
  const [hasM, hasN] = [a.shape.length > 1, b.shape.length > 1];
  const withM = (values: readonly number[], value: number): readonly number[] =>
    hasM ? values : values.toSpliced(-1, 0, value);
  const withN = (values: readonly number[], value: number): readonly number[] =>
    hasN ? values : [...values, value];
  const [aShape, bShape] = [withM(a.shape, 1), withN(b.shape, 1)];
  const [m, k] = aShape.slice(-2);
  const [depth, n] = bShape.slice(-2);
  if (k !== depth)
    throw refuse(`a has ${k} columns and b has ${depth} rows${n === k ? ' (b.T would fit)' : ''}`);
  const batch = broadcastShapes(aShape.slice(0, -2), bShape.slice(0, -2));
  if (!batch) throw refuse('their batch axes do not broadcast');

  const shape = [...batch, ...(hasM ? [m] : []), ...(hasN ? [n] : [])];
  checkResultShapes(call, shape, n);
  const out = call.out ?? { layout: new Layout(call.outDtype ?? dtype, shape), offset: 0 };

  const rank = batch.length + 2;
  const overResult = ({ layout }: Placed): readonly number[] =>
    withM(withN(broadcastStrides(layout.shape, layout.strides, shape.length), 0), 0);
  const c = call.beta === 0 ? undefined : call.c;
  const strides = [
    overResult(out),
    broadcastStrides(aShape, withM(a.strides, 0), rank),
    broadcastStrides(bShape, withN(b.strides, 0), rank),
    c ? overResult(c) : broadcastStrides([], [], rank),
    broadcastStrides([n], [call.bias?.layout.strides.at(-1) ?? 0], rank),
  ];
  const along = (axis: number): number[] => strides.map((each) => each[axis]);

  // A batch against one shared b is a single taller product.
  const axes = collapseAxes(batch.map((extent, axis) => ({ extent, strides: along(axis) })).reverse());
  let rows: Axis = { extent: m, strides: along(rank - 2).with(Slot.b, 0) };
  for (let merged; axes[0]?.strides[Slot.b] === 0 && (merged = mergeAxes(rows, axes[0])); axes.shift())
    rows = merged;

  const view = (slot: number, placed: Placed, rowCount: number, cols: number): View =>
    makeView({
      slot,
      offset: 0,
      misalignment: placed.offset % 16,
      dtype: placed.layout.dtype,
      rows: rowCount,
      cols,
      rowStride: slot === Slot.b ? strides[slot][rank - 2] : rows.strides[slot],
      colStride: strides[slot][rank - 1],
      batchStrides: axes.map((axis) => axis.strides[slot]),
    });
  const batchShape = axes.map(({ extent }) => extent);
  const problem: Problem = {
    dtype,
    precision: call.precision ?? 'full',
    m: rows.extent,
    n,
    k,
    batchShape,
    batches: product(batchShape),
    a: view(Slot.a, call.a, rows.extent, k),
    b: view(Slot.b, call.b, k, n),
    out: view(Slot.out, out, rows.extent, n),
    c: c && view(Slot.c, c, rows.extent, n),
    bias: call.bias && view(Slot.bias, call.bias, rows.extent, n),
    activation: call.activation,
  };
  return { problem, result: out.layout };
}

/** The same product as (bᵀ·aᵀ)ᵀ. */
export function transposeProblem(problem: Problem): Problem {
  const { m, n, a, b, out, c, bias } = problem;
  return {
    ...problem,
    m: n,
    n: m,
    a: transposeView(b),
    b: transposeView(a),
    out: transposeView(out),
    c: c && transposeView(c),
    bias: bias && transposeView(bias),
  };
}

function checkDTypes({ a, b, c, bias, out, outDtype }: Operands): OperandDType {
  const dtype = checkOneOf('ERR_DTYPE', 'gemm: the dtype of a', a.layout.dtype, OPERAND_DTYPES);
  if (b.layout.dtype !== dtype) {
    throw failure(
      'ERR_DTYPE',
      `gemm: a is ${dtype} and b is ${b.layout.dtype}; convert one with to({ dtype })`,
    );
  }
  for (const [name, placed] of Object.entries({ c, bias, out })) {
    if (placed) checkOneOf('ERR_DTYPE', `gemm: the dtype of ${name}`, placed.layout.dtype, FLOAT_DTYPES);
  }
  if (out && outDtype && out.layout.dtype !== outDtype) {
    throw failure('ERR_DTYPE', `gemm: outDtype is ${outDtype}, but out is ${out.layout.dtype}`);
  }
  return dtype;
}

function checkResultShapes({ c, bias, out }: Operands, shape: readonly number[], n: number): void {
  if (out && !sameShape(out.layout.shape, shape))
    throw mismatch('ERR_SHAPE', 'gemm: out', `shape ${show(shape)}`, out.layout.shape);
  if (c && !sameShape(broadcastShapes(c.layout.shape, shape) ?? [-1], shape)) {
    throw mismatch('ERR_SHAPE', 'gemm: c', `a shape that broadcasts to ${show(shape)}`, c.layout.shape);
  }
  if (bias && (bias.layout.size !== n || (bias.layout.shape.at(-1) ?? 1) !== n)) {
    throw mismatch(
      'ERR_SHAPE',
      'gemm: bias',
      `shape [${n}], one value for each column of b`,
      bias.layout.shape,
    );
  }
}
