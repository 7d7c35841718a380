/** The tensor in which allGather and reduceScatter work: one part for each rank, all padded to the largest. */
import { copyInto } from '../copy';
import { resolveDevice } from '../device';
import { BYTES, type DType } from '../dtype';
import { Layout } from '../layout';
import { createTensor, type Keep, type Tensor } from '../tensor';
import type { Member } from './member';
import { shardRange } from './shard';

export class Parts {
  readonly data: Tensor;
  readonly #ranges: [number, number][];
  readonly #padded: Layout;

  /** `shape` is that of the whole, which is split along `axis`. */
  constructor(
    private readonly member: Member,
    dtype: DType,
    shape: readonly number[],
    private readonly axis: number,
    multiple: number | undefined,
    keep: Keep,
  ) {
    const { worldSize, device } = member;
    this.#ranges = Array.from({ length: worldSize }, (_, rank) =>
      shardRange(shape[axis], { rank, worldSize }, multiple),
    );
    this.#padded = new Layout(dtype, shape.with(axis, this.#sizeOf(0)));
    this.data = keep(
      createTensor(resolveDevice(device), new Layout(dtype, [worldSize, this.#padded.size]), () => undefined),
    );
  }

  /** This rank's part, without its padding. */
  get own(): Tensor {
    const { dtype, shape, strides, spanBytes } = this.#padded;
    const layout = new Layout(dtype, shape.with(this.axis, this.#sizeOf(this.member.rank)), strides);
    return { storage: this.data.storage, layout, offset: this.member.rank * spanBytes };
  }

  copyFrom(whole: Tensor): void {
    for (const [parts, stretch] of this.#runs(whole)) copyInto(parts, stretch);
  }

  copyTo(whole: Tensor): void {
    for (const [parts, stretch] of this.#runs(whole)) copyInto(stretch, parts);
  }

  #sizeOf(rank: number): number {
    return this.#ranges[rank][1] - this.#ranges[rank][0];
  }

  /** For each run of ranks whose parts are equally large, those parts and their place in `whole`. */
  *#runs(whole: Tensor): Generator<[Tensor, Tensor]> {
    const step = whole.layout.strides[this.axis];
    for (let first = 0, end = 1; first < this.#ranges.length; first = end++) {
      const size = this.#sizeOf(first);
      while (end < this.#ranges.length && this.#sizeOf(end) === size) end++;
      const shape = [end - first, ...this.#padded.shape.with(this.axis, size)];
      const view = (
        { storage, offset }: Tensor,
        { dtype, strides }: Layout,
        pitch: number,
        skipped: number,
      ): Tensor => ({
        storage,
        layout: new Layout(dtype, shape, [pitch, ...strides]),
        offset: offset + skipped * BYTES[dtype],
      });
      yield [
        view(this.data, this.#padded, this.#padded.size, first * this.#padded.size),
        view(whole, whole.layout, size * step, this.#ranges[first][0] * step),
      ];
    }
  }
}
