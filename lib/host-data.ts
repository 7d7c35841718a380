/** The values that users pass in, checked and brought to one flat form. */
import { isTypedArray } from 'node:util/types';
import { BYTES, type DType } from './dtype';
import { failure, mismatch, show } from './errors';
import { checkShape, MAX_RANK, sameShape } from './layout';
import { product } from './math';
import { formatBytes } from './memory';

export type TypedValues = Float64Array | Float32Array | Float16Array | Int32Array | Int8Array;
export type NestedValues = number | readonly NestedValues[];
export type HostData = TypedValues | NestedValues | readonly TypedValues[];

export interface HostValues {
  array: NodeJS.TypedArray;
  /** Of the elements of `array`. */
  dtype: DType;
  defaultDType: DType;
  shape: readonly number[];
}

const ARRAY_DTYPES: Record<string, DType | undefined> = {
  Float64Array: 'f64',
  Float32Array: 'f32',
  Float16Array: 'f16',
  Int32Array: 'i32',
  Int8Array: 'i8',
};
const ACCEPTED = `nested arrays of numbers, or one of ${Object.keys(ARRAY_DTYPES).join(', ')}`;

export function allocateHost<T>(
  Type: { new (length: number): T; BYTES_PER_ELEMENT: number },
  length: number,
): T {
  try {
    return new Type(length);
  } catch (error) {
    const size = formatBytes(length * Type.BYTES_PER_ELEMENT);
    throw failure(
      'ERR_OUT_OF_MEMORY',
      `cannot make a typed array of ${length} elements (${size}); work in slices`,
      error,
    );
  }
}

/** Flat data takes any `shape` with as many elements. Nested data must have that shape already. */
export function hostValues(operation: string, data: unknown, shape?: unknown): HostValues {
  const values = isTypedArray(data) ? fromTypedArray(operation, data) : fromNested(operation, data);
  const wanted = checkShape(operation, shape ?? values.shape);
  if (values.shape.length > 1 ? !sameShape(wanted, values.shape) : product(wanted) !== values.array.length) {
    const received =
      values.shape.length > 1 ? `nested arrays of shape ${show(values.shape)}` : values.array.length;
    throw failure(
      'ERR_SHAPE',
      `${operation}: expected ${product(wanted)} values for shape ${show(wanted)}, received ${received}`,
    );
  }
  return { ...values, shape: wanted };
}

export function hostBits(view: unknown, dtype: DType, shape: readonly number[]): HostValues {
  if (!ArrayBuffer.isView(view))
    throw mismatch('ERR_ARGUMENT', 'fromBits', 'a typed array, Buffer or DataView', view);
  const bytes = product(shape) * BYTES[dtype];
  if (view.byteLength !== bytes) {
    throw mismatch(
      'ERR_SHAPE',
      'fromBits',
      `${bytes} bytes for ${dtype} of shape ${show(shape)}`,
      view.byteLength,
    );
  }
  const array = isTypedArray(view) ? forAddon(view) : new Uint8Array(view.buffer, view.byteOffset, bytes);
  return { array, dtype, defaultDType: dtype, shape };
}

/** Node-API does not know Float16Array. */
function forAddon(array: NodeJS.TypedArray): NodeJS.TypedArray {
  const isHalf = array.length > 0 && ARRAY_DTYPES[array[Symbol.toStringTag]] === 'f16';
  return isHalf ? new Uint16Array(array.buffer, array.byteOffset, array.length) : array;
}

function fromTypedArray(operation: string, array: NodeJS.TypedArray): HostValues {
  const type = array[Symbol.toStringTag];
  const dtype = ARRAY_DTYPES[type];
  if (!dtype) {
    throw failure(
      'ERR_DTYPE',
      `${operation}: expected ${ACCEPTED}, received ${type}. For raw bits, use fromBits()`,
    );
  }
  return { array: forAddon(array), dtype, defaultDType: dtype, shape: [array.length] };
}

function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || (isTypedArray(value) && value[Symbol.toStringTag] in ARRAY_DTYPES);
}

function fromNested(operation: string, data: unknown): HostValues {
  if (!isList(data) && typeof data !== 'number') throw mismatch('ERR_ARGUMENT', operation, ACCEPTED, data);
  const extents: number[] = [];
  for (let item: unknown = data; isList(item) && extents.length <= MAX_RANK; item = item[0])
    extents.push(item.length);
  const shape = checkShape(operation, extents);
  const array = allocateHost(Float64Array, product(shape));

  const path: number[] = [];
  const here = (depth: number): string =>
    `data${path
      .slice(0, depth)
      .map((index) => `[${index}]`)
      .join('')}`;
  let filled = 0;
  const visit = (item: unknown, depth: number): void => {
    if (depth === shape.length && typeof item === 'number') {
      array[filled++] = item;
    } else if (isList(item) && item.length === shape[depth]) {
      for (path[depth] = 0; path[depth] < shape[depth]; path[depth]++) visit(item[path[depth]], depth + 1);
    } else if (depth === shape.length && !isList(item)) {
      throw mismatch('ERR_DTYPE', `${operation}: ${here(depth)}`, 'a number', item);
    } else {
      const expected = depth === shape.length ? 'a number' : `an array of ${shape[depth]}`;
      throw mismatch('ERR_SHAPE', `${operation}: ragged nested arrays at ${here(depth)}`, expected, item);
    }
  };
  visit(data, 0);
  return { array, dtype: 'f64', defaultDType: 'f32', shape };
}
