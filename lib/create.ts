/** The ways to make a matrix. */
import { resolveDevice, type Device, type DeviceName } from './device';
import { checkDType, type DType } from './dtype';
import { hostBits, hostValues, type HostData, type HostValues } from './host-data';
import { checkShape, Layout } from './layout';
import { Matrix } from './matrix';
import { checkOptions, checkWhole } from './options';
import { planFill } from './plan/fill';
import { Program } from './program';
import { createTensor } from './tensor';
import { uploadInTurns, uploadSync } from './transfer';

export interface PlacementOptions<D extends DType = DType> {
  dtype?: D;
  device?: DeviceName;
}

export interface MatrixOptions<D extends DType = DType> extends PlacementOptions<D> {
  shape?: readonly number[];
}

export interface RandomOptions<D extends DType = DType> extends PlacementOptions<D> {
  /** A whole number from 0 up. By default each call takes a new one. */
  seed?: number;
}

/** The dtype that `matrix` gives host data unless told otherwise. */
export type DTypeOf<Data> = Data extends Float64Array
  ? 'f64'
  : Data extends Float16Array
    ? 'f16'
    : Data extends Int32Array
      ? 'i32'
      : Data extends Int8Array
        ? 'i8'
        : 'f32';

function checkUpload(operation: string, data: unknown, options: MatrixOptions): [HostValues, DType, Device] {
  checkOptions(operation, options, ['shape', 'dtype', 'device']);
  const values = hostValues(operation, data, options.shape);
  return [
    values,
    checkDType(`${operation}: dtype`, options.dtype ?? values.defaultDType),
    resolveDevice(options.device),
  ];
}

/** Copies values to a device, converting them to `dtype`. `data` may be reused as soon as this returns. */
export function matrix<Data extends HostData, D extends DType = DTypeOf<Data>>(
  data: Data,
  options: MatrixOptions<D> = {},
): Matrix<NoInfer<D>> {
  return new Matrix(uploadSync(...checkUpload('matrix', data, options)));
}

/** Like `matrix`, without blocking the event loop. Leave `data` unchanged until the promise settles. */
export function upload<Data extends HostData, D extends DType = DTypeOf<Data>>(
  data: Data,
  options: MatrixOptions<D> = {},
): Promise<Matrix<NoInfer<D>>> {
  return uploadInTurns(...checkUpload('upload', data, options)).then((tensor) => new Matrix<D>(tensor));
}

/** Takes the bytes of `view` as they are. */
export function fromBits<D extends DType>(
  view: ArrayBufferView,
  options: { shape: readonly number[]; dtype: D; device?: DeviceName },
): Matrix<D> {
  checkOptions('fromBits', options, ['shape', 'dtype', 'device']);
  const dtype = checkDType('fromBits: dtype', options.dtype);
  const values = hostBits(view, dtype, checkShape('fromBits', options.shape));
  return new Matrix(uploadSync(values, dtype, resolveDevice(options.device)));
}

export function zeros<D extends DType = 'f32'>(
  shape: readonly number[],
  options: PlacementOptions<D> = {},
): Matrix<NoInfer<D>> {
  checkOptions('zeros', options, ['dtype', 'device']);
  return fill('zeros', shape, options, 0);
}

/** Standard normal values; for integer dtypes, uniform over the range of `i8`. */
export function random<D extends DType = 'f32'>(
  shape: readonly number[],
  options: RandomOptions<D> = {},
): Matrix<NoInfer<D>> {
  checkOptions('random', options, ['dtype', 'device', 'seed']);
  const { seed = Math.floor(Math.random() * 2 ** 52) } = options;
  return fill('random', shape, options, checkWhole('random: seed', seed, 0));
}

function fill<D extends DType>(
  kernel: 'zeros' | 'random',
  shape: unknown,
  options: PlacementOptions<D>,
  seed: number,
): Matrix<D> {
  const layout = new Layout(
    checkDType(`${kernel}: dtype`, options.dtype ?? 'f32'),
    checkShape(kernel, shape),
  );
  const device = resolveDevice(options.device);
  return new Matrix(
    createTensor(device, layout, (tensor) => {
      const program = new Program(device, planFill(kernel, layout, seed));
      try {
        program.run(1, 0, [tensor]);
      } finally {
        program.release();
      }
    }),
  );
}
