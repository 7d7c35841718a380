/** Times recorded runs on one device, with a cold cache. */
import { capture, type Graph } from './capture';
import { random } from './create';
import type { Device } from './device';
import { gemm } from './gemm';
import { median } from './math';
import { native } from './native';
import { ready } from './queue';
import { scope } from './scope';

/** A recorded run of calls. */
export interface Replayable {
  replay(): void;
  dispose(): void;
}

export interface Timing {
  /** The median, for one call. */
  seconds: number;
  /** The interquartile range over the median. */
  spread: number;
}

export class Stopwatch {
  readonly #eviction?: Graph;

  /** On a GPU, `coldBytes` of other data are read before each run. */
  constructor(
    private readonly device: Device,
    coldBytes: number,
  ) {
    if (device.target.kind === 'cpu') return;
    const [depth, options] = [4096, { dtype: 'f16', device: device.id }] as const;
    // The wgmma kernels mark what they read only once to leave L2 first, so it would evict nothing.
    const kernel = device.target.kernels.find(({ family, tileM }) => family === 'mma' && tileM === 16)?.name;
    this.#eviction = scope(() => {
      const [data, vector] = [
        random([Math.ceil(coldBytes / 2 / depth), depth], options),
        random([depth], options),
      ];
      return capture(() => void gemm(vector, data.T, { kernel }));
    });
  }

  /**
   * Runs take turns, in changing order, because a card slows as it heats. Evicting the cache before each also
   * keeps the GPU busy while the host launches the run.
   */
  async time(runs: readonly Replayable[], calls: number, rounds: number): Promise<Timing[]> {
    const samples: Promise<Float64Array>[][] = runs.map(() => []);
    for (const run of runs) run.replay();
    for (let round = 0; round < rounds; round++) {
      for (let turn = 0; turn < runs.length; turn++) {
        const index = (round + turn) % runs.length;
        await ready(this.device.id);
        this.#eviction?.replay();
        samples[index].push(native().time(this.device.ordinal, () => runs[index].replay()));
      }
    }
    return (await Promise.all(samples.map((pending) => Promise.all(pending)))).map((results) => {
      const sorted = results.map(([total]) => total / calls).sort((a, b) => a - b);
      const [seconds, quarter] = [median(sorted), sorted.length >> 2];
      return { seconds, spread: (sorted[sorted.length - 1 - quarter] - sorted[quarter]) / seconds };
    });
  }

  [Symbol.dispose](): void {
    this.#eviction?.dispose();
  }
}
