/** take(), and the gather behind it. */
import type { DType } from '../dtype';
import { placeIndices, type Indices } from '../indices';
import { checkShape, Layout } from '../layout';
import { Matrix } from '../matrix';
import { checkOptions } from '../options';
import { planTake, type Gather } from '../plan/map';
import { Slot } from '../plan/step';
import { runHelper } from '../program';
import { checkDestination, deliver } from '../result';
import { keeping, overlaps, type Tensor } from '../tensor';

/** `checks`: whether the host has not seen the indices. */
export function gatherInto(gather: Gather<Tensor>, checks: boolean): void {
  const { out, source, rows, offsets } = gather;
  const tensors = Object.assign([out, source] as [Tensor, Tensor], {
    [Slot.offsets]: offsets,
    [Slot.rows]: rows,
  });
  runHelper(`take ${checks}`, tensors, (target) => planTake(gather, checks, target));
}

/** Queues a copy of the rows of `m`, along its first axis, that `indices` names. Their shape replaces that axis. */
export function take<D extends DType>(
  m: Matrix<D>,
  indices: Indices,
  options: { out?: Matrix<NoInfer<D>> } = {},
): Matrix<D> {
  checkOptions('take', options, ['out']);
  const source = Matrix.tensorOf('take: m', m);
  source.layout.axis('take', 0);
  const [count, ...row] = m.shape;
  return keeping((keep) => {
    const rows = placeIndices('take', 'indices', indices, source, count - 1, keep);
    const shape = checkShape('take', [...rows.layout.shape, ...row]);
    const layout = new Layout(m.dtype, checkShape('take', [rows.layout.size, ...row]));
    return deliver(checkDestination('take', source, shape, options, [m.dtype]), {
      suits: (out) => out.layout.isDense && !overlaps(out, source) && !overlaps(out, rows),
      fill: (out) => gatherInto({ out: { ...out, layout }, source, rows }, indices instanceof Matrix),
    });
  });
}
