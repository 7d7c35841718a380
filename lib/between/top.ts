/** topK(). */
import { copyInto, denseCopy } from '../copy';
import { mismatch } from '../errors';
import { Layout } from '../layout';
import { roundUp } from '../math';
import { Matrix } from '../matrix';
import { checkOptions } from '../options';
import { planTop } from '../plan/rows';
import { runHelper } from '../program';
import { checkDestination, type Destination } from '../result';
import { createTensor, keeping, type Tensor } from '../tensor';
import { checkOperand, NUMBER_DTYPES, readable, type NumberDType } from './operands';

export interface Top<D extends NumberDType = NumberDType> {
  values: Matrix<D>;
  indices: Matrix<'i32'>;
}

const MAX_KEPT = 1024;

function handOver(part: Tensor, { out, dtype }: Destination): Matrix {
  if (out) copyInto(Matrix.tensorOf('topK: out', out), part);
  return (
    out ??
    new Matrix(
      dtype === part.layout.dtype ? { ...part, storage: part.storage.retain() } : denseCopy(part, dtype),
    )
  );
}

/** Queues the search for the `k` largest values of each row: largest first, NaN before all, ties to the lower index. */
export function topK<D extends NumberDType>(
  m: Matrix<D>,
  k: number,
  options: { out?: Partial<Top<NoInfer<D>>> } = {},
): Top<D> {
  checkOptions('topK', options, ['out']);
  const { out = {} } = options;
  checkOptions('topK: out', out, ['values', 'indices']);
  const operand = checkOperand('topK: m', m, NUMBER_DTYPES);
  const most = Math.min(m.shape[operand.layout.axis('topK', -1)], MAX_KEPT);
  if (!Number.isInteger(k) || k < 0 || k > most)
    throw mismatch(
      'ERR_ARGUMENT',
      'topK: k',
      `a whole number from 0 to ${most} (the lesser of ${MAX_KEPT} and a row's length)`,
      k,
    );
  const shape = m.shape.with(-1, k);
  const toValues = checkDestination('topK: values', operand, shape, { out: out.values }, [m.dtype]);
  const toIndices = checkDestination('topK: indices', operand, shape, { out: out.indices }, ['i32'], 'i32');

  return keeping((keep) => {
    // One storage holds both, so that an error in the operand reaches both.
    const from = readable(operand, operand, keep);
    const values = { layout: new Layout(from.layout.dtype, shape), offset: 0 };
    const indices = { layout: new Layout('i32', shape), offset: roundUp(values.layout.spanBytes, 16) };
    const both = new Layout('u8', [indices.offset + indices.layout.spanBytes]);
    const { storage } = keep(
      createTensor(toValues.device, both, (to) =>
        runHelper(`topK ${k}`, [to, from], (target) => planTop(values, indices, from, target)),
      ),
    );
    return {
      values: handOver({ ...values, storage }, toValues) as Matrix<D>,
      indices: handOver({ ...indices, storage }, toIndices) as Matrix<'i32'>,
    };
  });
}
