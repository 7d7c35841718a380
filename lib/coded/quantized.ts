/** Operands of fewer bits, with a scale for each block of their values. */
import { beside } from '../call';
import { copyInto, denseCopy } from '../copy';
import { BYTE_DTYPES, FLOAT_DTYPES, isKernelDType, type ByteDType, type FloatDType } from '../dtype';
import { failure, mismatch, show } from '../errors';
import { Layout, sameShape } from '../layout';
import { ceilDiv, clamp } from '../math';
import { Matrix } from '../matrix';
import { checkOneOf, checkOptions } from '../options';
import { planQuantize } from '../plan/coding';
import { programFor } from '../program';
import { createTensor, keeping, signature, type Tensor } from '../tensor';
import { Coded } from './coded';
import { bundle, shapeOf, transposeFactor, unbundle, type Bundle, type Factor } from './coding';
import { decodeByRows } from './decode';

const QUANTIZED_DTYPES = [...BYTE_DTYPES, 'i4'] as const;
export type QuantizedDType = (typeof QUANTIZED_DTYPES)[number];

/** The values that share a scale: all, those of one row, or so many rows by so many columns. */
export type Block = 'tensor' | 'row' | readonly [rows: number, columns: number];

/** An operand whose values are `stored × scale`. Made by `quantize` and `withScales`. */
export class Quantized extends Coded {
  readonly dtype: QuantizedDType;
  /** The rows and columns that share a scale. */
  readonly block: readonly [number, number];

  /** @internal */
  constructor(factor: Required<Factor>) {
    super(factor);
    this.dtype = factor.coding.packed ? 'i4' : (factor.layout.dtype as ByteDType);
    this.block = Object.freeze(factor.coding.block);
  }

  /** A view of what is stored. `i4` is packed in `u8`, the low nibble first. */
  get values(): Matrix<ByteDType | 'u8'> {
    return viewOf(this.factorFor('values'));
  }

  /** A view with one scale for each block, and as many axes as the values. */
  get scales(): Matrix<'f32'> {
    return viewOf(this.factorFor('scales').coding.annex);
  }

  /** A view with the last two axes swapped. */
  get T(): Quantized {
    return new Quantized(transposeFactor(this.factorFor('T')));
  }

  /** The values as a dense matrix, by default of `f32`. */
  dequantize<D extends FloatDType = 'f32'>(options: { dtype?: D } = {}): Matrix<NoInfer<D>> {
    checkOptions('dequantize', options, ['dtype']);
    const dtype = checkOneOf('ERR_DTYPE', 'dequantize: dtype', options.dtype ?? 'f32', FLOAT_DTYPES);
    return new Matrix(decodeByRows(this.factorFor('dequantize'), dtype));
  }
}

function viewOf<M extends Matrix>({ storage, layout, offset }: Tensor): M {
  return new Matrix({ storage: storage.retain(), layout, offset }) as M;
}

/** Also gives the shape of the scales. */
function checkBlock(
  operation: string,
  block: unknown,
  shape: readonly number[],
): { block: [number, number]; counts: number[] } {
  if (shape.length < 2) throw mismatch('ERR_SHAPE', operation, 'a matrix with at least two axes', shape);
  const asked = block === 'tensor' ? [Infinity, Infinity] : block === 'row' ? [1, Infinity] : block;
  const isSize = (size: unknown): boolean => Number.isInteger(size) && (size as number) > 0;
  if (
    asked === block &&
    !(Array.isArray(block) && block.length === 2 && isSize(block[0]) && isSize(block[1]))
  )
    throw mismatch('ERR_OPTION', `${operation}: block`, "'tensor', 'row' or [rows, columns]", block);
  const extents = shape.slice(-2).map((extent) => Math.max(extent, 1));
  const [rows, cols] = extents.map((extent, axis) => clamp((asked as number[])[axis], 1, extent));
  return {
    block: [rows, cols],
    counts: [...shape.slice(0, -2), ceilDiv(extents[0], rows), ceilDiv(extents[1], cols)],
  };
}

/** A stage of a product takes one scale of each row, so those are kept together. */
function scalesLayout(counts: readonly number[], [rows, cols]: readonly number[]): Layout {
  const dense = new Layout('f32', counts);
  return rows < cols ? new Layout('f32', dense.transposed.shape).transposed : dense;
}

/** How `quantize` stores a matrix of this shape. @internal */
export function quantizedBundle(shape: readonly number[], dtype: QuantizedDType, asked: Block): Bundle {
  const { block, counts } = checkBlock('quantize', asked, shape);
  const annex = scalesLayout(asked === 'tensor' ? counts.map(() => 1) : counts, block);
  if (dtype !== 'i4') return bundle(new Layout(dtype, shape), { annex, block });
  const cols = shape[shape.length - 1];
  if (cols % 2 !== 0)
    throw mismatch('ERR_SHAPE', 'quantize', 'an even number of columns, which i4 packs in pairs', shape);
  return bundle(new Layout('u8', shape.with(-1, cols / 2)), {
    annex,
    block,
    packed: { axis: -1, extent: cols },
  });
}

/** Scales each block so that its largest finite magnitude becomes the largest of `dtype`, and rounds. */
export function quantize(m: Matrix<FloatDType>, options: { dtype: QuantizedDType; block: Block }): Quantized {
  const given = Matrix.tensorOf('quantize', m);
  checkOptions('quantize', options, ['dtype', 'block']);
  checkOneOf('ERR_DTYPE', 'quantize: the dtype of the matrix', given.layout.dtype, FLOAT_DTYPES);
  const dtype = checkOneOf('ERR_DTYPE', 'quantize: dtype', options.dtype, QUANTIZED_DTYPES);
  const stored = quantizedBundle(given.layout.shape, dtype, options.block);
  const { annex, block } = stored.coding;
  const { device } = given.storage;
  return keeping((keep) => {
    const source = isKernelDType(given.layout.dtype, 'f32') ? given : keep(denseCopy(given, 'f32'));
    const key = `quantize ${dtype} ${signature(source)} ${block.join()} ${annex.layout.size}`;
    const program = programFor(device, key, () => planQuantize(source, stored.layout, annex, block));
    const whole = keep(createTensor(device, stored.whole, (out) => program.run(1, 0, [out, source])));
    return new Quantized(unbundle(stored, whole));
  });
}

/** An operand from values that are already quantized, which it shares. Values of `u8` are pairs of `i4`. */
export function withScales(
  values: Matrix<ByteDType | 'u8'>,
  scales: Matrix<FloatDType>,
  options: { block: Block },
): Quantized {
  const stored = Matrix.tensorOf('withScales: values', values);
  const given = beside(stored, 'withScales: scales', scales, 'values');
  checkOptions('withScales', options, ['block']);
  const { dtype, shape, strides } = stored.layout;
  checkOneOf('ERR_DTYPE', 'withScales: the dtype of values', dtype, [...BYTE_DTYPES, 'u8']);
  checkOneOf('ERR_DTYPE', 'withScales: the dtype of scales', given.layout.dtype, FLOAT_DTYPES);
  const axis = strides.at(-2) === 1 && strides.at(-1) !== 1 ? -2 : -1;
  const packed =
    dtype === 'u8' && shape.length > 1
      ? ({ axis, extent: 2 * shape[shape.length + axis] } as const)
      : undefined;
  const full = shapeOf({ ...stored, coding: { annex: given, block: [1, 1], packed } });
  const { block, counts } = checkBlock('withScales', options.block, full);

  // Axes of one scale may be left out, and a single scale serves a whole batch.
  const single = given.layout.size === 1 && counts.at(-1) === 1 && counts.at(-2) === 1;
  const wanted = single ? counts.map(() => 1) : counts;
  const squeezed = (extents: readonly number[]): number[] => extents.filter((extent) => extent !== 1);
  if (!sameShape(squeezed(given.layout.shape), squeezed(wanted))) {
    const blocks = `blocks of ${show(block)} in ${show(full)}`;
    throw failure(
      'ERR_SHAPE',
      `withScales: expected scales of shape ${show(counts)} for ${blocks}, received ${show(given.layout.shape)}`,
    );
  }
  const found = { ...given, layout: given.layout.reshape(wanted) };
  const layout = scalesLayout(wanted, block);
  const fits =
    found.layout.dtype === 'f32' && (block[0] < block[1] ? found.layout.transposed : found.layout).isDense;
  return keeping((keep) => {
    const annex = fits
      ? found
      : keep(createTensor(stored.storage.device, layout, (to) => copyInto(to, found)));
    return new Quantized({ ...stored, coding: { annex, block, packed } });
  });
}
