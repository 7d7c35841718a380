/** Times recorded runs on one device, with a cold cache. */
import { random, type Matrix } from '../lib';
import type { Device } from '../lib/device';
import { clamp, median } from '../lib/math';
import { native } from '../lib/native';
import { Baselines, type Replayable } from './baseline';
import { bytesOf, flopsOf, type Case } from './case';
import { makeOperands, type OperandSet } from './operands';

export interface Timing {
  /** The median, for one call. */
  seconds: number;
  /** The interquartile range over the median. */
  spread: number;
}

/** At least this much other data passes through the cache between two uses of an operand. */
const ROTATION_BYTES = 256e6;
const MAX_CALLS = 128;

export class Rig {
  readonly baselines?: Baselines;
  readonly #eviction?: { data: Matrix; read: Replayable };

  constructor(readonly device: Device) {
    if (device.target.kind === 'cpu') return;
    this.baselines = new Baselines(device);
    const data = random([ROTATION_BYTES / 4], { device: device.id });
    this.#eviction = { data, read: this.baselines.reads([data]) };
  }

  /** The operands of each call in a run of roughly `seconds`, and at least one call. */
  operandsFor(benchmark: Case, seconds: number): OperandSet[] {
    const onCpu = this.device.target.kind === 'cpu';
    const flopsPerSecond = onCpu
      ? 2e11
      : benchmark.dtype === 'f16' || benchmark.dtype === 'bf16'
        ? 6e14
        : 5e13;
    const guess = 2e-6 + flopsOf(benchmark) / flopsPerSecond + bytesOf(benchmark) / (onCpu ? 1e10 : 3e12);
    const calls = clamp(Math.round(seconds / guess), 1, MAX_CALLS);
    const sets = makeOperands(
      benchmark,
      Math.min(calls, Math.ceil(ROTATION_BYTES / bytesOf(benchmark))),
      this.device.id,
    );
    return Array.from({ length: calls }, (_, call) => sets[call % sets.length]);
  }

  /**
   * Runs take turns, in changing order, because a card slows as it heats. Evicting the cache before each also
   * keeps the GPU busy while the host launches the run. The first round only warms up.
   */
  async time(runs: readonly Replayable[], calls: number, rounds: number): Promise<Timing[]> {
    const samples: Promise<Float64Array>[][] = runs.map(() => []);
    for (const run of runs) run.replay();
    for (let round = 0; round < rounds; round++) {
      for (let turn = 0; turn < runs.length; turn++) {
        const index = (round + turn) % runs.length;
        this.#eviction?.read.replay();
        samples[index].push(native().time(this.device.ordinal, () => runs[index].replay()));
      }
    }
    return (await Promise.all(samples.map((pending) => Promise.all(pending)))).map((results) => {
      const sorted = results.map(([total]) => total / calls).sort((a, b) => a - b);
      const [seconds, quarter] = [median(sorted), sorted.length >> 2];
      return { seconds, spread: (sorted[sorted.length - 1 - quarter] - sorted[quarter]) / seconds };
    });
  }
}
