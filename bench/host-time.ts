/** The time that a repeated gemm() with `out` takes on the calling thread, beside a bare kernel launch. */
import { gemm, synchronize } from '../lib';
import { median } from '../lib/math';
import type { Case } from './case';
import { withOperands } from './measure';
import type { Rig } from './rig';

export interface HostTime {
  gemmSeconds: number;
  bareLaunchSeconds?: number;
}

/** Fewer than fill the queue, so that no call waits for the device. */
const CALLS = 256;
const ROUNDS = 60;

export function measureHostTime(rig: Rig, benchmark: Case): Promise<HostTime> {
  return withOperands(rig, benchmark, 0, async ([{ a, b, out }]) => {
    const { baselines } = rig;
    const contenders = [
      (): unknown => gemm(a, b, { out }),
      ...(baselines ? [(): void => baselines.launchNothing()] : []),
    ];
    const samples: number[][] = contenders.map(() => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, call] of contenders.entries()) {
        await synchronize();
        const start = performance.now();
        for (let i = 0; i < CALLS; i++) call();
        samples[index].push((performance.now() - start) / 1e3 / CALLS);
      }
    }
    const [gemmSeconds, bareLaunchSeconds] = samples.map(median);
    return { gemmSeconds, bareLaunchSeconds };
  });
}
