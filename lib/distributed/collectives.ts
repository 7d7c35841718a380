/** The four collectives, on matrices. */
import { checkOperand, NUMBER_DTYPES, sumsOf } from '../between/operands';
import { copyInto } from '../copy';
import type { DType } from '../dtype';
import { mismatch } from '../errors';
import { checkShape, type Layout } from '../layout';
import { Matrix } from '../matrix';
import { checkOptions, checkWhole } from '../options';
import { checkDestination, deliver, type OutOptions } from '../result';
import { keeping } from '../tensor';
import type { Member } from './member';
import { Parts } from './parts';
import { shardRange } from './shard';

export interface ScatterOptions {
  /** Default 0. */
  axis?: number;
  /** As in `shard`. */
  multiple?: number;
}

export interface GatherOptions extends ScatterOptions {
  /** Of the whole along `axis`, if the ranks' parts are not all as large. */
  extent?: number;
}

/** The shape of the whole, of which this rank holds a `part`. */
export function checkWholeShape(
  operation: string,
  member: Member,
  part: Layout,
  axis: number,
  { extent = part.shape[axis] * member.worldSize, multiple }: GatherOptions,
): readonly number[] {
  const [start, end] = shardRange(extent, member, multiple);
  if (part.shape[axis] === end - start) return checkShape(operation, part.shape.with(axis, extent));
  throw mismatch(
    'ERR_SHAPE',
    operation,
    `rank ${member.rank}'s ${end - start} of ${extent} along axis ${axis}`,
    part.shape,
  );
}

export function allReduce<Out extends DType>(member: Member, m: Matrix, options: OutOptions): Matrix<Out> {
  checkOptions('allReduce', options, ['out', 'outDtype']);
  const from = checkOperand('allReduce: m', m, NUMBER_DTYPES);
  member.admit('allReduce', from);
  return deliver(checkDestination('allReduce', from, m.shape, options, NUMBER_DTYPES), {
    dtype: sumsOf(m.dtype),
    suits: () => false,
    fill: (data) => {
      copyInto(data, from);
      member.exchange(['allReduce', m.dtype, m.shape], (start) => start({ kind: 'allReduce', data }));
    },
  });
}

export function broadcast<D extends DType>(
  member: Member,
  m: Matrix<D>,
  options: { root?: number; out?: Matrix },
): Matrix<D> {
  checkOptions('broadcast', options, ['root', 'out']);
  const from = Matrix.tensorOf('broadcast: m', m);
  const root = checkWhole('broadcast: root', options.root ?? 0, 0, member.worldSize - 1);
  member.admit('broadcast', from);
  return deliver(checkDestination('broadcast', from, m.shape, options, [m.dtype]), {
    suits: () => false,
    fill: (data) => {
      if (member.rank === root) copyInto(data, from);
      member.exchange(['broadcast', m.dtype, m.shape, root], (start) =>
        start({ kind: 'broadcast', data, root }),
      );
    },
  });
}

export function allGather<D extends DType>(
  member: Member,
  m: Matrix<D>,
  options: GatherOptions & { out?: Matrix },
): Matrix<D> {
  checkOptions('allGather', options, ['axis', 'extent', 'multiple', 'out']);
  const from = Matrix.tensorOf('allGather: m', m);
  const axis = from.layout.axis('allGather', options.axis ?? 0);
  const shape = checkWholeShape('allGather', member, from.layout, axis, options);
  const destination = checkDestination('allGather', from, shape, options, [m.dtype]);
  member.admit('allGather', from);
  return keeping((keep) => {
    const parts = new Parts(member, m.dtype, shape, axis, options.multiple, keep);
    copyInto(parts.own, from);
    member.exchange(['allGather', m.dtype, shape, axis, options.multiple ?? 1], (start) =>
      start({ kind: 'allGather', data: parts.data }),
    );
    return deliver(destination, { suits: () => true, fill: (whole) => parts.copyTo(whole) });
  });
}

export function reduceScatter<Out extends DType>(
  member: Member,
  m: Matrix,
  options: ScatterOptions & OutOptions,
): Matrix<Out> {
  checkOptions('reduceScatter', options, ['axis', 'multiple', 'out', 'outDtype']);
  const from = checkOperand('reduceScatter: m', m, NUMBER_DTYPES);
  const axis = from.layout.axis('reduceScatter', options.axis ?? 0);
  const [first, end] = shardRange(m.shape[axis], member, options.multiple);
  const destination = checkDestination(
    'reduceScatter',
    from,
    m.shape.with(axis, end - first),
    options,
    NUMBER_DTYPES,
  );
  member.admit('reduceScatter', from);
  return keeping((keep) => {
    const parts = new Parts(member, sumsOf(m.dtype), m.shape, axis, options.multiple, keep);
    parts.copyFrom(from);
    member.exchange(['reduceScatter', m.dtype, m.shape, axis, options.multiple ?? 1], (start) =>
      start({ kind: 'reduceScatter', data: parts.data }),
    );
    return deliver(destination, { suits: () => true, fill: (own) => copyInto(own, parts.own) });
  });
}
