/** Where an operation puts its result: in the caller's `out`, or in a new matrix. */
import { beside } from './call';
import { copyInto, denseCopy } from './copy';
import type { Device } from './device';
import type { DType } from './dtype';
import { failure, mismatch, show } from './errors';
import { Layout, sameShape } from './layout';
import { Matrix } from './matrix';
import { checkOneOf } from './options';
import { consume, createTensor, type Tensor } from './tensor';

export interface OutOptions<Out extends DType = DType> {
  /** Any view of the result's shape. It may overlap the inputs. */
  out?: Matrix<Out>;
  /** Default: that of `out`, or else the operand's. */
  outDtype?: Out;
}

export interface Destination {
  device: Device;
  shape: readonly number[];
  dtype: DType;
  out?: Matrix;
}

/** `operand` gives the device and, unless there is a `usual` one, the default dtype. */
export function checkDestination(
  operation: string,
  operand: Tensor,
  shape: readonly number[],
  { out, outDtype }: OutOptions,
  allowed: readonly DType[],
  usual = operand.layout.dtype,
): Destination {
  if (out !== undefined) {
    const { layout } = beside(operand, `${operation}: out`, out, 'the operand');
    if (!sameShape(layout.shape, shape))
      throw mismatch('ERR_SHAPE', `${operation}: out`, `shape ${show(shape)}`, layout.shape);
    if (outDtype !== undefined && outDtype !== layout.dtype)
      throw failure('ERR_DTYPE', `${operation}: outDtype is ${outDtype}, but out is ${layout.dtype}`);
  }
  const subject = `${operation}: ${out ? 'the dtype of out' : 'outDtype'}`;
  const dtype = checkOneOf('ERR_DTYPE', subject, out?.dtype ?? outDtype ?? usual, allowed);
  return { device: operand.storage.device, shape, dtype, out };
}

export interface Writer {
  /** The dtype that it writes, if that is not the destination's. */
  dtype?: DType;
  /** Whether it can write straight to the caller's `out`. */
  suits(out: Tensor): boolean;
  fill(to: Tensor): void;
}

/** Has `writer` fill the destination, by way of a dense tensor where it must. */
export function deliver<Out extends DType>(destination: Destination, writer: Writer): Matrix<Out> {
  const { device, shape, dtype, out } = destination;
  const converts = (writer.dtype ?? dtype) !== dtype;
  const made = (): Tensor =>
    createTensor(device, new Layout(writer.dtype ?? dtype, shape), (to) => writer.fill(to));
  if (!out) return new Matrix(converts ? consume(made(), (sums) => denseCopy(sums, dtype)) : made());
  const to = Matrix.tensorOf('out', out);
  if (!converts && writer.suits(to)) writer.fill(to);
  else consume(made(), (result) => copyInto(to, result));
  return out as Matrix<Out>;
}
