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
  /** What the epilogue adds to our time, as a share of it. */
  epilogueCost?: number;
}

type Compared = Result & { speedup: number };

export interface Summary {
  name: string;
  cases: number;
  geometricMean: number;
  worst: number;
  worstCase: string;
}

export function resultOf(measurement: Measurement, ceilings: Ceilings): Result {
  const { warpgemm, cublas, plain } = measurement;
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
    epilogueCost: plain && warpgemm.seconds / plain.seconds - 1,
    speedup: cublas && cublas.seconds / warpgemm.seconds,
  };
}

export function geometricMean(values: readonly number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}

/** The results of a suite that have a baseline, by group. */
export function comparedGroups(
  suite: string,
  results: readonly Result[],
): { name: string; members: Compared[] }[] {
  const compared = results.filter((result): result is Compared => result.speedup !== undefined);
  return [...new Set(compared.map(({ group }) => group))].map((group) => ({
    name: group ? `${suite}, ${group}` : suite,
    members: compared.filter((result) => result.group === group),
  }));
}

export function summarise(suite: string, results: readonly Result[]): Summary[] {
  return comparedGroups(suite, results).map(({ name, members }) => {
    const worst = leastBy(members, ({ speedup }) => speedup);
    return {
      name,
      cases: members.length,
      geometricMean: geometricMean(members.map(({ speedup }) => speedup)),
      worst: worst.speedup,
      worstCase: `${shapeLabel(worst)} ${worst.layout}`,
    };
  });
}
