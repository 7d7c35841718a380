/** A device with its baselines and its stopwatch, and the operands that keep its cache cold. */
import type { Device } from '../lib/device';
import { clamp } from '../lib/math';
import { Stopwatch } from '../lib/stopwatch';
import { Baselines } from './baseline';
import { bytesOf, flopsOf, type Case } from './case';
import { makeOperands, type OperandSet } from './operands';

/** At least this much other data passes through the cache between two uses of an operand. */
export const ROTATION_BYTES = 256e6;
const MAX_CALLS = 128;

export class Rig {
  readonly baselines?: Baselines;
  readonly stopwatch: Stopwatch;

  constructor(readonly device: Device) {
    this.stopwatch = new Stopwatch(device, ROTATION_BYTES);
    if (device.target.kind === 'gpu') this.baselines = new Baselines(device);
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
    // Two calls can run at once, and must not share what they read.
    const rotation = Math.max(Math.ceil(ROTATION_BYTES / bytesOf(benchmark)), 2);
    const sets = makeOperands(
      benchmark,
      benchmark.chained ? calls : Math.min(calls, rotation),
      this.device.id,
    );
    return Array.from({ length: calls }, (_, call) => sets[call % sets.length]);
  }
}
