import type { NumberDType } from '../between/operands';
import type { GemmOptions } from '../call';
import type { NarrowOperand, Operand, PartnerOf, ResultOf } from '../coded/operand';
import { zeros } from '../create';
import type { DeviceName } from '../device';
import type { DType, FloatDType, OperandDType, ResultDType } from '../dtype';
import type { Matrix } from '../matrix';
import type { OutOptions } from '../result';
import { scope } from '../scope';
import {
  allGather,
  allReduce,
  broadcast,
  reduceScatter,
  type GatherOptions,
  type ScatterOptions,
} from './collectives';
import type { Member } from './member';
import { columnParallel, rowParallel, type ColumnOptions } from './products';

/** The ranks of one job, as `connect` joined them. All must make the same calls in the same order. Calls are queued. */
export class Group {
  readonly rank: number;
  readonly worldSize: number;
  readonly device: DeviceName;
  readonly #member: Member;

  /** @internal */
  constructor(member: Member) {
    this.#member = member;
    this.rank = member.rank;
    this.worldSize = member.worldSize;
    this.device = member.device;
  }

  /** The sum of all ranks' matrices, kept in FP32 (FP64 for `f64` and integers) and rounded once. */
  allReduce<D extends NumberDType, Out extends NumberDType = D>(
    m: Matrix<D>,
    options: OutOptions<Out> = {},
  ): Matrix<NoInfer<Out>> {
    return allReduce(this.#member, m, options);
  }

  /** This rank's shard of that sum. */
  reduceScatter<D extends NumberDType, Out extends NumberDType = D>(
    m: Matrix<D>,
    options: ScatterOptions & OutOptions<Out> = {},
  ): Matrix<NoInfer<Out>> {
    return reduceScatter(this.#member, m, options);
  }

  /** The ranks' shards, joined in order. */
  allGather<D extends DType>(
    m: Matrix<D>,
    options: GatherOptions & { out?: Matrix<NoInfer<D>> } = {},
  ): Matrix<D> {
    return allGather(this.#member, m, options);
  }

  /** The matrix of rank `root`, by default 0. On the others, `m` gives only the shape and the dtype. */
  broadcast<D extends DType>(
    m: Matrix<D>,
    options: { root?: number; out?: Matrix<NoInfer<D>> } = {},
  ): Matrix<D> {
    return broadcast(this.#member, m, options);
  }

  /** `gemm` with this rank's columns of `b`, `bias` and `c`. The result has those columns, or with `gather` all. */
  columnParallel<D extends OperandDType, Out extends FloatDType = D>(
    a: Matrix<D>,
    b: Matrix<NoInfer<D>>,
    options?: ColumnOptions<Out>,
  ): Matrix<NoInfer<Out>>;
  columnParallel<A extends NarrowOperand, B extends PartnerOf<A>, Out extends ResultDType = ResultOf<A, B>>(
    a: A,
    b: B,
    options?: ColumnOptions<Out>,
  ): Matrix<NoInfer<Out>>;
  columnParallel(a: Operand, b: Operand, options: ColumnOptions<ResultDType> = {}): Matrix<ResultDType> {
    return columnParallel(this.#member, a, b, options);
  }

  /** `gemm` with this rank's part of K. The ranks' sums are added in FP32, then come the whole `bias` and the activation. */
  rowParallel<D extends OperandDType, Out extends FloatDType = D>(
    a: Matrix<D>,
    b: Matrix<NoInfer<D>>,
    options?: GemmOptions<Out>,
  ): Matrix<NoInfer<Out>>;
  rowParallel<
    A extends NarrowOperand,
    B extends PartnerOf<A>,
    Out extends FloatDType = Extract<ResultOf<A, B>, FloatDType>,
  >(a: A, b: B, options?: GemmOptions<Out>): Matrix<NoInfer<Out>>;
  rowParallel(a: Operand, b: Operand, options: GemmOptions<ResultDType> = {}): Matrix<ResultDType> {
    return rowParallel(this.#member, a, b, options);
  }

  /** Waits until every rank has finished the work that it queued before this call. */
  async barrier(): Promise<void> {
    await scope(() => ({ read: this.allReduce(zeros([1], { device: this.device })).read() })).read;
  }

  /** Waits for the other ranks, unless the group has failed, and then leaves it. */
  async close(): Promise<void> {
    try {
      if (this.#member.works) await this.barrier();
    } finally {
      await this.#member.close();
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
