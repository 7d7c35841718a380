/** The figures derived from measurements. */
import { leastBy } from '../lib/math';
import { bytesOf, flopsOf, shapeLabel } from './case';
import type { Ceilings } from './ceilings';
import type { Measurement } from './measure';

export interface Result extends Measurement {
  verified: boolean;
  teraflops?: number;
  gigabytesPerSecond?: number;
  /** The least time that the ceilings allow, over ours. */
  roofline?: number;
  /** cuBLASLt's time over ours. */
  speedup?: number;
}

export interface Summary {
  name: string;
  cases: number;
  geometricMean: number;
  worst: number;
  worstCase: string;
}

export function resultOf(measurement: Measurement, ceilings: Ceilings): Result {
  const { warpgemm, cublas } = measurement;
  if (!warpgemm) return { ...measurement, verified: false };
  const [flops, bytes] = [flopsOf(measurement), bytesOf(measurement)];
  return {
    ...measurement,
    verified: true,
    teraflops: flops / warpgemm.seconds / 1e12,
    gigabytesPerSecond: bytes / warpgemm.seconds / 1e9,
    roofline:
      Math.max(flops / ceilings.flopsPerSecond, bytes / (ceilings.bytesPerSecond ?? Infinity)) /
      warpgemm.seconds,
    speedup: cublas && cublas.seconds / warpgemm.seconds,
  };
}

export function geometricMean(values: readonly number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}

/** One summary for each group of the suite that has a baseline. */
export function summarise(suite: string, results: readonly Result[]): Summary[] {
  const compared = results.filter(
    (result): result is Result & { speedup: number } => result.speedup !== undefined,
  );
  return [...new Set(compared.map(({ group }) => group))].map((group) => {
    const members = compared.filter((result) => result.group === group);
    const worst = leastBy(members, ({ speedup }) => speedup);
    return {
      name: group ? `${suite}, ${group}` : suite,
      cases: members.length,
      geometricMean: geometricMean(members.map(({ speedup }) => speedup)),
      worst: worst.speedup,
      worstCase: `${shapeLabel(worst)} ${worst.layout}`,
    };
  });
}
