/** The arithmetic of shapes and strides. */
import { LRUCache } from 'lru-cache';
import { BYTES, type DType } from './dtype';
import { failure, mismatch, show } from './errors';
import { product } from './math';

export const MAX_RANK = 8;
/** Kernels count along an axis in 32 bits, with room for a tile beyond its end. */
export const MAX_EXTENT = 2 ** 31 - 2 ** 16;

export function checkShape(subject: string, shape: unknown): readonly number[] {
  if (
    !Array.isArray(shape) ||
    ![...(shape as unknown[])].every((extent) => Number.isInteger(extent) && (extent as number) >= 0)
  ) {
    throw mismatch('ERR_SHAPE', subject, 'a shape: an array of whole numbers', shape);
  }
  if (shape.length > MAX_RANK) throw mismatch('ERR_SHAPE', subject, `at most ${MAX_RANK} axes`, shape);
  if (shape.some((extent) => extent > MAX_EXTENT)) {
    throw mismatch('ERR_SHAPE', subject, `axes of at most ${MAX_EXTENT} elements`, shape);
  }
  return [...(shape as number[])];
}

export function sameShape(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((extent, axis) => extent === b[axis]);
}

export function denseStrides(shape: readonly number[]): number[] {
  return shape.map((_, axis) => product(shape.slice(axis + 1)));
}

/** NumPy's rule. Undefined if the shapes do not broadcast. */
export function broadcastShapes(a: readonly number[], b: readonly number[]): number[] | undefined {
  const shape: number[] = [];
  for (let back = 1; back <= Math.max(a.length, b.length); back++) {
    const [x, y] = [a.at(-back) ?? 1, b.at(-back) ?? 1];
    if (x !== y && x !== 1 && y !== 1) return undefined;
    shape.unshift(x === 1 ? y : x);
  }
  return shape;
}

/** The strides that read an array as if it had `rank` axes, repeating it along those it lacks or has one of. */
export function broadcastStrides(
  shape: readonly number[],
  strides: readonly number[],
  rank: number,
): number[] {
  const missing = rank - shape.length;
  return Array.from({ length: rank }, (_, axis) =>
    axis < missing || shape[axis - missing] === 1 ? 0 : strides[axis - missing],
  );
}

/** An axis that several arrays share, with the stride of each. */
export interface Axis {
  extent: number;
  strides: readonly number[];
}

/** The two as one axis, if every array steps evenly through both. */
export function mergeAxes(inner: Axis, outer: Axis, limit = MAX_EXTENT): Axis | undefined {
  if (inner.extent === 1) return outer;
  const extent = inner.extent * outer.extent;
  const even = inner.strides.every((stride, i) => outer.strides[i] === stride * inner.extent);
  return even && extent <= limit ? { extent, strides: inner.strides } : undefined;
}

/** As few axes as address the same elements in the same order. Both lists run innermost first. */
export function collapseAxes(axes: readonly Axis[], limit = MAX_EXTENT): Axis[] {
  const collapsed: Axis[] = [];
  for (const axis of axes.filter(({ extent }) => extent !== 1)) {
    const merged = collapsed.length > 0 ? mergeAxes(collapsed[collapsed.length - 1], axis, limit) : undefined;
    if (merged) collapsed.pop();
    collapsed.push(merged ?? axis);
  }
  return collapsed;
}

const identities = new LRUCache<string, number>({ max: 8192 });
let nextIdentity = 1;

/** How a matrix lies in its storage. Immutable. */
export class Layout {
  readonly size: number;
  /** Bytes from the first element to just past the last. */
  readonly spanBytes: number;
  #identity?: number;
  #transposed?: Layout;

  constructor(
    readonly dtype: DType,
    readonly shape: readonly number[],
    readonly strides: readonly number[] = denseStrides(shape),
  ) {
    Object.freeze(shape);
    Object.freeze(strides);
    this.size = product(shape);
    const last = shape.reduce((sum, extent, axis) => sum + (extent - 1) * strides[axis], 0);
    this.spanBytes = this.size === 0 ? 0 : (last + 1) * BYTES[dtype];
  }

  /** A number that only equal layouts share, for the keys of plan caches. */
  get identity(): number {
    if (this.#identity === undefined) {
      const key = `${this.dtype} ${this.shape.join()} ${this.strides.join()}`;
      this.#identity = identities.get(key) ?? nextIdentity++;
      identities.set(key, this.#identity);
    }
    return this.#identity;
  }

  get isDense(): boolean {
    const dense = denseStrides(this.shape);
    return (
      this.size === 0 ||
      this.shape.every((extent, axis) => extent === 1 || this.strides[axis] === dense[axis])
    );
  }

  get transposed(): Layout {
    const swapLast = (values: readonly number[]): number[] => [
      ...values.slice(0, -2),
      ...values.slice(-2).reverse(),
    ];
    return (this.#transposed ??= new Layout(this.dtype, swapLast(this.shape), swapLast(this.strides)));
  }

  /** A negative axis counts from the end. */
  axis(subject: string, axis: unknown): number {
    const rank = this.shape.length;
    if (typeof axis === 'number' && Number.isInteger(axis) && axis >= -rank && axis < rank)
      return (axis + rank) % rank;
    throw mismatch('ERR_SHAPE', subject, `an axis of shape ${show(this.shape)}`, axis);
  }

  permute(order: readonly unknown[]): Layout {
    const axes = order.map((axis) => this.axis('permute', axis));
    if (axes.length !== this.shape.length || new Set(axes).size !== axes.length) {
      throw mismatch('ERR_SHAPE', 'permute', `each of the ${this.shape.length} axes once`, order);
    }
    const pick = (values: readonly number[]): number[] => axes.map((axis) => values[axis]);
    return new Layout(this.dtype, pick(this.shape), pick(this.strides));
  }

  reshape(wanted: unknown): Layout {
    const shape = checkShape(
      'reshape',
      Array.isArray(wanted) ? inferExtent(wanted as number[], this.size) : wanted,
    );
    if (product(shape) !== this.size) {
      throw mismatch(
        'ERR_SHAPE',
        'reshape',
        `a shape with the ${this.size} elements of ${show(this.shape)}`,
        wanted,
      );
    }
    const view = this.viewAs(shape);
    if (view) return view;
    const source = `shape ${show(this.shape)} with strides ${show(this.strides)}`;
    throw failure(
      'ERR_SHAPE',
      `reshape: ${source} cannot be viewed as ${show(shape)}; call contiguous() first`,
    );
  }

  /** With another shape of the same size, if the strides allow that. */
  viewAs(shape: readonly number[]): Layout | undefined {
    if (this.isDense) return new Layout(this.dtype, shape);

    // Each new axis must lie within one evenly spaced run of the old ones.
    const runs = collapseAxes(
      this.shape.map((extent, axis) => ({ extent, strides: [this.strides[axis]] })).reverse(),
      Infinity,
    );
    const strides: number[] = [];
    let used = 1;
    for (const extent of shape.toReversed()) {
      if (extent > 1 && used === runs[0].extent) {
        runs.shift();
        used = 1;
      }
      strides.unshift(runs[0].strides[0] * used);
      used *= extent;
      if (runs[0].extent % used !== 0) return undefined;
    }
    return new Layout(this.dtype, shape, strides);
  }
}

/** Replaces a single -1 with the extent that makes `size` elements. */
function inferExtent(shape: number[], size: number): number[] {
  const axis = shape.indexOf(-1);
  const extent = size / product(shape.filter((_, other) => other !== axis));
  return axis >= 0 && Number.isInteger(extent) ? shape.with(axis, extent) : shape;
}
