/** What the operations between products share: their dtypes, and the way to their result. */
import { denseCopy } from '../copy';
import { FLOAT_DTYPES, isKernelDType, type DType } from '../dtype';
import { Matrix } from '../matrix';
import { checkOneOf } from '../options';
import { deliver, type Destination } from '../result';
import { keeping, overlaps, sameView, type Keep, type Tensor } from '../tensor';

export const NUMBER_DTYPES = [...FLOAT_DTYPES, 'i8', 'i32'] as const;
export type NumberDType = (typeof NUMBER_DTYPES)[number];

export function checkOperand(subject: string, value: unknown, allowed: readonly DType[]): Tensor {
  const tensor = Matrix.tensorOf(subject, value);
  checkOneOf('ERR_DTYPE', subject, tensor.layout.dtype, allowed);
  return tensor;
}

/** FP64 holds every integer exactly. */
export function sumsOf(dtype: DType): DType {
  return dtype === 'f64' || dtype === 'i32' || dtype === 'i8' ? 'f64' : 'f32';
}

/** The dtype in which kernels that work on `operand` read or write values of `dtype`. */
export function workingDType(dtype: DType, operand: Tensor): DType {
  const sums = sumsOf(operand.layout.dtype);
  return isKernelDType(dtype, sums) ? dtype : sums;
}

/** `tensor` as those kernels read it. They take a mask of bytes as it is. */
export function readable(tensor: Tensor, operand: Tensor, keep: Keep): Tensor {
  const { dtype } = tensor.layout;
  const working = dtype === 'bool' || dtype === 'u8' ? dtype : workingDType(dtype, operand);
  return working === dtype ? tensor : keep(denseCopy(tensor, working));
}

/**
 * Has `run` fill the destination from the inputs, of which the first is the operand. It may write over an input
 * that is the very same view, since a thread reads each element before it writes it.
 */
export function compute<Out extends DType, Inputs extends readonly [Tensor, ...(Tensor | undefined)[]]>(
  destination: Destination,
  given: Inputs,
  run: (out: Tensor, inputs: Inputs) => void,
): Matrix<Out> {
  return keeping((keep) => {
    const inputs = given.map((input) => input && readable(input, given[0], keep)) as unknown as Inputs;
    return deliver(destination, {
      dtype: workingDType(destination.dtype, given[0]),
      suits: (out) => inputs.every((input) => !input || !overlaps(out, input) || sameView(out, input)),
      fill: (out) => run(out, inputs),
    });
  });
}
