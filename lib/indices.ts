/** Indices and other small arguments, which may be numbers on the host or a matrix on the device. */
import { beside } from './call';
import { denseCopy } from './copy';
import type { DType } from './dtype';
import { failure, mismatch } from './errors';
import { hostValues, type HostData } from './host-data';
import { Matrix } from './matrix';
import { checkOneOf } from './options';
import type { Keep, Tensor } from './tensor';
import { uploadSync } from './transfer';

/** Numbers are checked at once. A matrix stays on the device, where they are checked as they are used. */
export type Indices = HostData | Matrix<'i32'>;

/** As a dense tensor of the first of `dtypes`, on the device of `operand`. `check` sees numbers from the host. */
export function place(
  subject: string,
  given: unknown,
  operand: Tensor,
  dtypes: readonly DType[],
  keep: Keep,
  check?: (values: ArrayLike<number>) => void,
): Tensor {
  if (given instanceof Matrix) {
    const tensor = beside(operand, subject, given, 'the operand');
    checkOneOf('ERR_DTYPE', subject, tensor.layout.dtype, dtypes);
    return tensor.layout.dtype === dtypes[0] && tensor.layout.isDense
      ? tensor
      : keep(denseCopy(tensor, dtypes[0]));
  }
  if (given === undefined) throw failure('ERR_OPTION', `${subject} is required`);
  const values = hostValues(subject, given);
  check?.(values.array as ArrayLike<number>);
  return keep(uploadSync(values, dtypes[0], operand.storage.device));
}

export function placeIndices(
  operation: string,
  name: string,
  given: unknown,
  operand: Tensor,
  most: number,
  keep: Keep,
  rising = false,
): Tensor {
  return place(`${operation}: ${name}`, given, operand, ['i32'], keep, (values) => {
    for (let i = 0; i < values.length; i++) {
      const least = rising && i > 0 ? values[i - 1] : 0;
      if (!Number.isInteger(values[i]) || values[i] < least || values[i] > most)
        throw mismatch(
          'ERR_INDEX',
          `${operation}: element ${i} of ${name}`,
          `a whole number from ${least} to ${most}`,
          values[i],
        );
    }
  });
}
