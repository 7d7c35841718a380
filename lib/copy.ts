/** Queued copies between tensors of one shape, converting the dtype. */
import type { DType } from './dtype';
import { Layout } from './layout';
import { planCopy, planPadding } from './plan/copy';
import { runHelper } from './program';
import { consume, createTensor, overlaps, type Tensor } from './tensor';

export function copyInto(to: Tensor, from: Tensor): void {
  if (overlaps(to, from)) return consume(denseCopy(from), (snapshot) => copyInto(to, snapshot));
  runHelper('copy', [to, from], (target) => planCopy(to, from, target));
}

export function denseCopy(from: Tensor, dtype: DType = from.layout.dtype): Tensor {
  return createTensor(from.storage.device, new Layout(dtype, from.layout.shape), (to) => copyInto(to, from));
}

/** Of a dense tensor on a GPU, with zeros that bring its last axis to `width`: a multiple of 16 bytes. */
export function paddedCopy(from: Tensor, width: number): Tensor {
  const { dtype, shape } = from.layout;
  return createTensor(from.storage.device, new Layout(dtype, shape.with(-1, width)), (to) =>
    runHelper('pad', [to, from], (target) => planPadding(to, from, target)),
  );
}
