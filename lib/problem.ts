/** From a call to a checked problem: shapes and dtypes validated, batch axes broadcast and merged. */
import type { Call } from './call';
import { isSparse, shapeOf, type PlacedFactor } from './coded/coding';
import { checkFactors, defaultOutDType, formatOf, MAX_INT8_DEPTH, type Format } from './coded/format';
import { FLOAT_DTYPES, RESULT_DTYPES, type DType, type FactorDType, type Precision } from './dtype';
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
import { ceilDiv, product } from './math';
import { checkOneOf } from './options';
import type { Patches } from './plan/patches';
import { Slot, type Activation } from './plan/step';
import { makeView, transposeView, type Annex, type Placed, type View } from './plan/view';

export interface Problem {
  /** Of the activations, if only the weights are quantized. */
  dtype: FactorDType;
  format: Format;
  /** `'full'` unless the dtype is `f32`. */
  precision: Precision;
  m: number;
  n: number;
  k: number;
  /** Innermost axis first. If `gated`, a last axis that `batches` does not count leads from gate to up. */
  batchShape: readonly number[];
  batches: number;
  /** As stored, which for 4-bit and sparse operands is half as deep as `k`. */
  a: View;
  b: View;
  aAnnex?: Annex;
  bAnnex?: Annex;
  out: View;
  c?: View;
  bias?: View;
  activation?: Activation;
  gated: boolean;
  /** The first batch axis then numbers the experts, which share the `m` rows among them. */
  groups?: { offsets: View; rows?: View; checks: boolean };
  /** `a` then only gives the size of the matrix that they form. */
  patches?: Patches;
}

export type Operands = Pick<
  Call,
  'operation' | 'gated' | 'beta' | 'activation' | 'outDtype' | 'precision' | 'patches'
> & {
  a: PlacedFactor;
  b: PlacedFactor;
  c?: Placed;
  bias?: Placed;
  out?: Placed;
  groups?: { rows?: Placed; checks: boolean };
};

/** Also gives the layout of the result as the caller sees it. */
export function checkProblem(call: Operands): { problem: Problem; result: Layout } {
  const { operation = 'gemm', gated = false } = call;
  const dtype = checkDTypes(call);
  const format = formatOf(call) ?? 'dense';
  const [a, b] = [call.a, call.b].map((factor) => ({
    shape: shapeOf(factor),
    strides: factor.layout.strides,
  }));
  const refuse = (reason: string): Error =>
    failure('ERR_SHAPE', `${operation}: cannot multiply ${show(a.shape)} by ${show(b.shape)}: ${reason}`);
  if (a.shape.length === 0 || b.shape.length === 0) throw refuse('an operand needs at least one axis');

  // A vector is a matrix of one row on the left, or one column on the right; the result lacks that axis.
  const [hasM, hasN] = [a.shape.length > 1, b.shape.length > 1];
  const withM = (values: readonly number[], value: number): readonly number[] =>
    hasM ? values : values.toSpliced(-1, 0, value);
  const withN = (values: readonly number[], value: number): readonly number[] =>
    hasN ? values : [...values, value];
  const [aShape, bShape] = [withM(a.shape, 1), withN(b.shape, 1)];
  const [m, k] = aShape.slice(-2);
  const [depth, width] = bShape.slice(-2);
  if (k !== depth)
    throw refuse(`a has ${k} columns and b has ${depth} rows${width === k ? ' (b.T would fit)' : ''}`);
  if (gated && width % 2 !== 0) throw refuse(`gated needs an even number of columns in b, not ${width}`);
  if (format === 'int8' && k > MAX_INT8_DEPTH)
    throw refuse(`with a K above ${MAX_INT8_DEPTH}, sums of i8 could overflow i32; work in slices of K`);
  const n = gated ? width / 2 : width;
  const batch = broadcastShapes(aShape.slice(0, -2), bShape.slice(0, -2));
  if (!batch) throw refuse('their batch axes do not broadcast');

  const shape = [...batch, ...(hasM ? [m] : []), ...(hasN ? [n] : [])];
  checkResultShapes(call, shape, width);
  const outDtype = checkOutDType(call);
  const out = call.out ?? { layout: new Layout(outDtype, shape), offset: 0 };

  const rank = batch.length + 2;
  const overResult = ({ layout }: Placed): readonly number[] =>
    withM(withN(broadcastStrides(layout.shape, layout.strides, shape.length), 0), 0);
  const c = call.beta === 0 ? undefined : call.c;
  const strides = [
    overResult(out),
    broadcastStrides(aShape, withM(a.strides, 0), rank),
    broadcastStrides(bShape, withN(b.strides, 0), rank),
    c ? overResult(c) : broadcastStrides([], [], rank),
    broadcastStrides([width], [call.bias?.layout.strides.at(-1) ?? 0], rank),
    ...[call.a, call.b].map(({ coding }) =>
      broadcastStrides(coding?.annex.layout.shape ?? [], coding?.annex.layout.strides ?? [], rank),
    ),
  ];
  const along = (axis: number): number[] => strides.map((each) => each[axis]);

  // A batch against one shared b is a single taller product, unless blocks of `a` span several rows.
  const axes = collapseAxes(batch.map((extent, axis) => ({ extent, strides: along(axis) })).reverse());
  let rows: Axis = {
    extent: m,
    strides: along(rank - 2)
      .with(Slot.b, 0)
      .with(Slot.bAnnex, 0),
  };
  const folds = !isSparse(call.a) && (call.a.coding?.block[0] === 1 || rows.strides[Slot.aAnnex] === 0);
  for (
    let merged;
    folds && axes[0]?.strides[Slot.b] === 0 && (merged = mergeAxes(rows, axes[0]));
    axes.shift()
  )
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
      batchStrides: [
        ...axes.map((axis) => axis.strides[slot]),
        ...(gated ? [slot === Slot.a || slot === Slot.out ? 0 : n * strides[slot][rank - 1]] : []),
      ],
    });
  const storedDepth = ({ layout, coding }: PlacedFactor, axis: number): number =>
    coding?.packed?.axis === axis ? layout.shape[layout.shape.length + axis] : k;
  const batchShape = axes.map(({ extent }) => extent);
  const problem: Problem = {
    dtype,
    format,
    precision: call.precision ?? 'full',
    m: rows.extent,
    n,
    k,
    gated,
    batchShape: gated ? [...batchShape, 2] : batchShape,
    batches: product(batchShape),
    a: view(Slot.a, call.a, rows.extent, storedDepth(call.a, -1)),
    b: view(Slot.b, call.b, storedDepth(call.b, -2), n),
    aAnnex: annexOf(Slot.aAnnex, call.a, [rows, ...axes], gated),
    bAnnex: annexOf(Slot.bAnnex, call.b, [{ extent: n, strides: along(rank - 1) }, ...axes], gated),
    out: view(Slot.out, out, rows.extent, n),
    c: c && view(Slot.c, c, rows.extent, n),
    bias: call.bias && view(Slot.bias, call.bias, rows.extent, n),
    activation: call.activation,
    patches: call.patches,
  };
  return { problem, result: out.layout };
}

/** The axes are M for `a` or N for `b`, then those of the batch. */
function annexOf(
  slot: number,
  { coding }: PlacedFactor,
  [lines, ...batch]: readonly Axis[],
  gated: boolean,
): Annex | undefined {
  if (!coding) return undefined;
  const { layout, offset } = coding.annex;
  const isB = slot === Slot.bAnnex;
  const [free, depth] = isB ? coding.block.toReversed() : coding.block;
  const alongK = layout.shape.length - (isB ? 2 : 1);
  const rowStride = lines.strides[slot];
  const rows = rowStride > 0 ? ceilDiv(lines.extent, free) : 1;
  const view = makeView({
    slot,
    offset: 0,
    misalignment: offset % 16,
    dtype: layout.dtype,
    rows,
    cols: layout.shape[alongK],
    rowStride,
    colStride: layout.strides[alongK],
    batchStrides: [
      ...batch.map(({ strides }) => strides[slot]),
      ...(gated ? [isB ? rows * rowStride : 0] : []),
    ],
  });
  return { ...view, free, depth };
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
    aAnnex: problem.bAnnex,
    bAnnex: problem.aAnnex,
    out: transposeView(out),
    c: c && transposeView(c),
    bias: bias && transposeView(bias),
  };
}

function checkDTypes(call: Operands): FactorDType {
  const { operation = 'gemm', c, bias } = call;
  const dtype = checkFactors(call);
  for (const [name, placed] of Object.entries({ c, bias })) {
    if (placed)
      checkOneOf('ERR_DTYPE', `${operation}: the dtype of ${name}`, placed.layout.dtype, FLOAT_DTYPES);
  }
  return dtype;
}

export function checkOutDType(call: Operands): DType {
  const { operation = 'gemm', out, outDtype } = call;
  if (out && outDtype && out.layout.dtype !== outDtype)
    throw failure('ERR_DTYPE', `${operation}: outDtype is ${outDtype}, but out is ${out.layout.dtype}`);
  const usual = defaultOutDType(call);
  const subject = `${operation}: ${out ? 'the dtype of out' : 'outDtype'}`;
  return checkOneOf(
    'ERR_DTYPE',
    subject,
    out?.layout.dtype ?? outDtype ?? usual,
    usual === 'i32' ? RESULT_DTYPES : FLOAT_DTYPES,
  );
}

/** `n` is the number of columns of `b`. */
function checkResultShapes(
  { operation = 'gemm', gated, c, bias, out }: Operands,
  shape: readonly number[],
  n: number,
): void {
  const sums = gated ? shape.with(-1, n) : shape;
  if (out && !sameShape(out.layout.shape, shape))
    throw mismatch('ERR_SHAPE', `${operation}: out`, `shape ${show(shape)}`, out.layout.shape);
  if (c && !sameShape(broadcastShapes(c.layout.shape, sums) ?? [-1], sums)) {
    throw mismatch(
      'ERR_SHAPE',
      `${operation}: c`,
      `a shape that broadcasts to ${show(sums)}`,
      c.layout.shape,
    );
  }
  if (bias && (bias.layout.size !== n || (bias.layout.shape.at(-1) ?? 1) !== n)) {
    throw mismatch(
      'ERR_SHAPE',
      `${operation}: bias`,
      `shape [${n}], one value for each column of b`,
      bias.layout.shape,
    );
  }
}
