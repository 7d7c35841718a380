import { inspect, type InspectOptions } from 'node:util';
import { copyInto, denseCopy } from './copy';
import { resolveDevice, type DeviceName } from './device';
import { BYTES, checkDType, type DType, type ValuesOf } from './dtype';
import { failure, mismatch, show } from './errors';
import { formatCorners } from './format';
import { hostValues, type HostData, type NestedValues } from './host-data';
import { Layout, sameShape } from './layout';
import { product } from './math';
import { checkOptions } from './options';
import { recording } from './recording';
import { Resource } from './scope';
import { consume, type Tensor } from './tensor';
import { bitsDestination, download, downloadSync, moveTo, uploadSync, valuesDestination } from './transfer';

/** An array of rank 0 to 8 on a device, or a view of one. Made by `matrix`, `zeros` and the like. */
export class Matrix<D extends DType = DType> extends Resource {
  readonly #layout: Layout;
  readonly #device: DeviceName;
  #tensor: Tensor | undefined;

  /** Takes over one use of the tensor's storage. @internal */
  constructor(tensor: Tensor) {
    super();
    this.#tensor = tensor;
    this.#layout = tensor.layout;
    this.#device = tensor.storage.device.id;
  }

  /** The tensor of an argument that must be a live matrix. @internal */
  static tensorOf(subject: string, value: unknown): Tensor {
    if (typeof value !== 'object' || value === null || !(#tensor in value)) {
      throw mismatch('ERR_ARGUMENT', subject, 'a Matrix (see matrix())', value);
    }
    if (!value.#tensor)
      throw failure('ERR_DISPOSED', `${subject}: the matrix of shape ${show(value.shape)} has been disposed`);
    return value.#tensor;
  }

  get shape(): readonly number[] {
    return this.#layout.shape;
  }

  /** In elements. */
  get strides(): readonly number[] {
    return this.#layout.strides;
  }

  /** The number of elements. */
  get size(): number {
    return this.#layout.size;
  }

  get dtype(): D {
    return this.#layout.dtype as D;
  }

  get device(): DeviceName {
    return this.#device;
  }

  get disposed(): boolean {
    return !this.#tensor;
  }

  /** A view with the last two axes swapped. */
  get T(): Matrix<D> {
    return this.#view('T', this.#layout.transposed);
  }

  /** A view with the axes in this order. */
  permute(...axes: number[]): Matrix<D> {
    return this.#view('permute', this.#layout.permute(axes));
  }

  /** A view of `start` up to but excluding `end` along `axis`. Negative numbers count from the end. */
  slice(axis: number, start: number, end?: number): Matrix<D> {
    const { dtype, shape, strides } = this.#layout;
    const along = this.#layout.axis('slice', axis);
    const extent = shape[along];
    const bounds = [start, end ?? extent];
    const [first, last] = bounds.map((index) => (index < 0 ? index + extent : index));
    if (!bounds.every(Number.isInteger) || first < 0 || first > last || last > extent) {
      throw mismatch('ERR_SHAPE', 'slice', `a range within 0 to ${extent} on axis ${along}`, bounds);
    }
    const layout = new Layout(dtype, shape.with(along, last - first), strides);
    return this.#view('slice', layout, layout.size === 0 ? 0 : first * strides[along] * BYTES[dtype]);
  }

  /** A view with another shape, of which one extent may be -1. */
  reshape(shape: readonly number[]): Matrix<D> {
    return this.#view('reshape', this.#layout.reshape(shape));
  }

  /** A dense, row-major copy. */
  contiguous(): Matrix<D> {
    return new Matrix(denseCopy(Matrix.tensorOf('contiguous', this)));
  }

  /** A converted or moved copy. */
  to<E extends DType = D>(options: { dtype?: E; device?: DeviceName }): Matrix<E> {
    checkOptions('to', options, ['dtype', 'device']);
    const dtype = checkDType('to: dtype', options.dtype ?? this.dtype);
    const device = resolveDevice(options.device ?? this.device);
    return new Matrix(moveTo(Matrix.tensorOf('to', this), dtype, device));
  }

  /** Overwrites the values in queue order, converting to this matrix's dtype. */
  write(data: HostData | Matrix): void {
    if (data instanceof Matrix) {
      const [to, from] = [Matrix.tensorOf('write', this), Matrix.tensorOf('write: data', data)];
      if (data.device !== this.device)
        throw mismatch('ERR_DEVICE', 'write', `a matrix on ${this.device}`, data.device);
      if (!sameShape(data.shape, this.shape))
        throw mismatch('ERR_SHAPE', 'write', `shape ${show(this.shape)}`, data.shape);
      return copyInto(to, from);
    }
    const values = hostValues('write', data, this.shape);
    const to = Matrix.tensorOf('write', this);
    consume(uploadSync(values, this.dtype, to.storage.device), (from) => copyInto(to, from));
  }

  /** The values as of this call, in row-major order. */
  read(): Promise<ValuesOf<D>> {
    return download(Matrix.tensorOf('read', this), valuesDestination(this.#layout)) as Promise<ValuesOf<D>>;
  }

  /** Like `read`, but blocks until queued work has finished. */
  readSync(): ValuesOf<D> {
    return downloadSync(Matrix.tensorOf('readSync', this), valuesDestination(this.#layout)) as ValuesOf<D>;
  }

  /** The elements' bytes, in row-major order. */
  readBits(): Promise<Uint8Array> {
    return download(Matrix.tensorOf('readBits', this), bitsDestination(this.#layout));
  }

  /** The values as nested arrays; a number for rank 0. */
  toArray(): Promise<NestedValues> {
    return this.read().then((values) => nest(values, this.shape, 0));
  }

  /** The storage is freed once every view of it has been disposed or collected. */
  dispose(): void {
    this.#tensor?.storage.release();
    this.#tensor = undefined;
  }

  /** @internal */
  [inspect.custom](depth: number, { breakLength }: InspectOptions): string {
    const title = `Matrix ${show(this.shape)} ${this.dtype} on ${this.device}`;
    if (!this.#tensor) return `${title} (disposed)`;
    return depth < 0 || recording.active || breakLength === Infinity
      ? title
      : title + formatCorners(this.#tensor);
  }

  #view(operation: string, layout: Layout, skipBytes = 0): Matrix<D> {
    const { storage, offset } = Matrix.tensorOf(operation, this);
    return new Matrix({ storage: storage.retain(), layout, offset: offset + skipBytes });
  }
}

function nest(values: ArrayLike<number>, shape: readonly number[], first: number): NestedValues {
  if (shape.length === 0) return values[first];
  const inner = shape.slice(1);
  const step = product(inner);
  return Array.from({ length: shape[0] }, (_, index) => nest(values, inner, first + index * step));
}
