/** Convolution as a product whose `a` is read straight from the images. */
import { beside, checkCall, type Call, type GemmOptions } from './call';
import { denseCopy, paddedCopy } from './copy';
import { FLOAT_DTYPES, type FloatDType, type HalfDType } from './dtype';
import { failure, mismatch, show } from './errors';
import { multiply } from './gemm';
import { Layout, MAX_EXTENT, sameShape } from './layout';
import { product } from './math';
import { Matrix } from './matrix';
import { checkOneOf, checkOptions } from './options';
import { paddedDepths, type Window } from './plan/patches';
import { checkDestination, deliver } from './result';
import { keeping, overlaps, type Keep, type Tensor } from './tensor';

/** One number for both axes, or `[down, across]`. */
export type Pair = number | readonly [number, number];

export interface Conv2dOptions<Out extends FloatDType = FloatDType> extends Pick<
  GemmOptions<Out>,
  'bias' | 'activation' | 'out' | 'outDtype' | 'kernel'
> {
  /** Default 1. */
  stride?: Pair;
  /** Zeros on each side. Default 0. */
  padding?: Pair;
  /** Default 1. */
  dilation?: Pair;
  /** Of the result's shape, and added before the activation: a residual connection. */
  c?: Matrix<FloatDType>;
}

const OPTIONS = ['stride', 'padding', 'dilation', 'bias', 'c', 'activation', 'out', 'outDtype', 'kernel'];

function checkPair(name: string, least: number, given: Pair = least): readonly number[] {
  const pair: unknown = typeof given === 'number' ? [given, given] : given;
  const fits = (value: unknown): boolean =>
    Number.isInteger(value) && (value as number) >= least && (value as number) <= MAX_EXTENT;
  if (Array.isArray(pair) && pair.length === 2 && fits(pair[0]) && fits(pair[1])) return pair as number[];
  throw mismatch('ERR_OPTION', `conv2d: ${name}`, `a whole number from ${least} up, or two of them`, given);
}

function checkWindows(x: readonly number[], w: readonly number[], options: Conv2dOptions): Window[] {
  if (x.length !== 4) throw mismatch('ERR_SHAPE', 'conv2d: x', 'shape [N, H, W, C]', x);
  if (w.length !== 4 || w[3] !== x[3] || w[1] * w[2] === 0) {
    const hint = w[1] === x[3] ? ' (w.permute(0, 2, 3, 1) turns [out, C, R, S] into that)' : '';
    throw mismatch('ERR_SHAPE', 'conv2d: w', `shape [out, R, S, ${x[3]}]${hint}`, w);
  }
  const strides = checkPair('stride', 1, options.stride);
  const paddings = checkPair('padding', 0, options.padding);
  const dilations = checkPair('dilation', 1, options.dilation);
  return [0, 1].map((axis) => {
    const [extent, taps] = [x[axis + 1], w[axis + 1]];
    const [stride, padding, dilation] = [strides[axis], paddings[axis], dilations[axis]];
    const [padded, span] = [extent + 2 * padding, (taps - 1) * dilation + 1];
    if (span > padded)
      throw failure(
        'ERR_SHAPE',
        `conv2d: the filter spans ${span} pixels, but with its padding x has only ${padded} along axis ${axis + 1}`,
      );
    return { extent, taps, stride, padding, dilation, places: Math.floor((padded - span) / stride) + 1 };
  });
}

/** As `[rows, columns]`, without a copy if its strides allow. */
function flat(tensor: Tensor, shape: readonly number[], keep: Keep): Tensor {
  const layout = tensor.layout.viewAs(shape);
  return layout ? { ...tensor, layout } : flat(keep(denseCopy(tensor)), shape, keep);
}

function factorsOf(
  x: Tensor,
  w: Tensor,
  [down, across]: Window[],
  kernel: string | undefined,
  keep: Keep,
): Pick<Call, 'a' | 'b' | 'patches'> {
  const [{ dtype, shape }, [filters]] = [x.layout, w.layout.shape];
  const [images, , , channels] = shape;
  const [pixels, taps] = [images * down.places * across.places, down.taps * across.taps];
  const { depth, tapDepth } = paddedDepths(channels, dtype, [down, across], x.storage.device.target, kernel);
  const counts = [pixels, product(shape.slice(0, 3)), taps * tapDepth, (filters * taps * tapDepth) / 4];
  if (Math.max(...counts, ...[down, across].map((axis) => axis.extent + 2 * axis.padding)) > MAX_EXTENT)
    throw failure(
      'ERR_SHAPE',
      `conv2d: takes at most ${MAX_EXTENT} pixels, or weights in a filter; work in slices`,
    );

  const sized = (tensor: Tensor, rows: number, k: number): Tensor => ({
    ...tensor,
    layout: new Layout(dtype, [rows, k]),
  });
  const asColumns = (rows: Tensor): Tensor => ({ ...rows, layout: rows.layout.transposed });
  if (x.layout.size * filters === 0) return { a: sized(x, pixels, 0), b: asColumns(sized(w, filters, 0)) };
  const pointwise = [down, across].every(({ taps, stride, padding }) => taps * stride === 1 && padding === 0);
  if (pointwise && kernel === undefined)
    return { a: flat(x, [pixels, channels], keep), b: asColumns(flat(w, [filters, channels], keep)) };

  const padded = (tensor: Tensor, width: number): Tensor => {
    const dense = tensor.layout.isDense && tensor.offset % 16 === 0 ? tensor : keep(denseCopy(tensor));
    return width === channels ? dense : keep(paddedCopy(dense, width));
  };
  return {
    a: sized(padded(x, depth), pixels, taps * tapDepth),
    b: asColumns(sized(padded(w, tapDepth), filters, taps * tapDepth)),
    patches: { down, across, images, depth, tapDepth },
  };
}

/**
 * Queues `activation(x ⋆ w + c + bias)` for images `[N, H, W, C]` and filters `[out, R, S, C]`, summed in FP32 and
 * rounded once. As in PyTorch, the filters are not flipped. The result is `[N, P, Q, out]`.
 */
export function conv2d<D extends HalfDType | 'f32', Out extends FloatDType = D>(
  x: Matrix<D>,
  w: Matrix<NoInfer<D>>,
  options: Conv2dOptions<Out> = {},
): Matrix<NoInfer<Out>> {
  checkOptions('conv2d', options, OPTIONS);
  const images = Matrix.tensorOf('conv2d: x', x);
  const filters = beside(images, 'conv2d: w', w, 'x');
  const call = checkCall(x, w, options, 'conv2d', OPTIONS);
  checkOneOf('ERR_DTYPE', 'conv2d: the dtype of x', x.dtype, ['f16', 'bf16', 'f32']);
  if (w.dtype !== x.dtype) throw mismatch('ERR_DTYPE', 'conv2d: w', `${x.dtype}, like x`, w.dtype);
  const windows = checkWindows(x.shape, w.shape, options);
  const shape = [x.shape[0], windows[0].places, windows[1].places, w.shape[0]];
  const sums = [product(shape.slice(0, 3)), shape[3]];
  if (options.c && !sameShape(options.c.shape, shape))
    throw mismatch('ERR_SHAPE', 'conv2d: c', `shape ${show(shape)}`, options.c.shape);
  const destination = checkDestination('conv2d', images, shape, options, FLOAT_DTYPES);

  return keeping((keep) => {
    const factors = factorsOf(images, filters, windows, call.kernel, keep);
    const c = call.c && flat(call.c, sums, keep);
    return deliver<Out>(destination, {
      suits: (out) => out.layout.viewAs(sums) !== undefined && !overlaps(out, images),
      fill: (out) => void multiply({ ...call, ...factors, c, out: flat(out, sums, keep) }),
    });
  });
}
