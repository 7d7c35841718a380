/** Fits the cost model's prices to sweeps, and says how far its choices fall behind the best. */
import { GPU_KERNELS } from '../../lib/plan/catalogue';
import { choiceName } from '../../lib/plan/choice';
import { estimateCycles, UNCORRECTED, type Correction, type Prices } from '../../lib/plan/cost';
import { candidatesFor } from '../../lib/plan/plan';
import type { GpuTarget } from '../../lib/plan/target';
import { workloadOf, type Workload } from '../../lib/plan/workload';
import { leastBy } from '../../lib/math';
import { problemOf } from '../problem';
import { geometricMean } from '../summary';
import type { Sweep } from './sweep';

export interface Observation {
  workload: Workload;
  cycles: number;
}

/** The timed candidates of one case that the catalogue still has. */
export function observe(sweep: Sweep, target: GpuTarget): Observation[] {
  return candidatesFor(problemOf(sweep), target, target.kernels).flatMap(({ problem, choice, footprint }) => {
    const cycles = sweep.seconds[choiceName(choice)] * target.clockHertz;
    return cycles ? [{ workload: workloadOf(problem, choice, footprint, target), cycles }] : [];
  });
}

/** What matters is to tell apart the candidates that are near the best, and those that seem to be. */
function weigh(observations: readonly Observation[], prices: Prices): (Observation & { weight: number })[] {
  const nearness = (cycles: number[]): number[] => cycles.map((each) => (Math.min(...cycles) / each) ** 6);
  const real = nearness(observations.map(({ cycles }) => cycles));
  const seeming = nearness(observations.map(({ workload }) => estimateCycles(workload, prices)));
  return observations.map((each, i) => ({ ...each, weight: 0.1 + Math.max(real[i], seeming[i]) }));
}

/** The time of the model's choice over that of the best. */
function regretOf(observations: readonly Observation[], prices: Prices): number {
  const chosen = leastBy(observations, ({ workload }) => estimateCycles(workload, prices));
  return chosen.cycles / Math.min(...observations.map(({ cycles }) => cycles));
}

export function meanRegret(cases: readonly Observation[][], prices: Prices): number {
  return geometricMean(cases.map((observations) => regretOf(observations, prices)));
}

/** Changes those whose path, such as `engines.mma.tile`, matches. */
function mapPrices<T>(prices: T, only: RegExp, change: (price: number) => number, path = ''): T {
  if (typeof prices === 'number') return (only.test(path.slice(1)) ? change(prices) : prices) as T;
  const entries = Object.entries(prices as object) as [string, unknown][];
  return Object.fromEntries(
    entries.map(([key, value]) => [key, mapPrices(value, only, change, `${path}.${key}`)]),
  ) as T;
}

/** An error that all candidates of a case share changes no choice, so most of it is forgiven. */
const FORGIVEN = 0.75;
/** Errors beyond this logarithm count for less than their square. */
const OUTLIER = 0.1;
/** The pull towards the present prices, which holds those that the sweeps say little about. */
const INERTIA = 0.1;

/** The pull of each entry's corrections towards 1. */
const RESTRAINT = 1.5;
const PASSES = 3;

export async function fitPrices(cases: readonly Observation[][], start: Prices, only = /./): Promise<Prices> {
  const kernels = Object.fromEntries(
    GPU_KERNELS.map(({ name }) => [name, start.kernels[name] ?? UNCORRECTED]),
  );
  let prices: Prices = { ...start, kernels };
  for (let pass = 0; pass < PASSES; pass++) {
    prices = await improve(
      cases.map((observations) => weigh(observations, prices)),
      prices,
      only,
    );
  }
  return prices;
}

async function improve(
  cases: readonly ReturnType<typeof weigh>[],
  start: Prices,
  only: RegExp,
): Promise<Prices> {
  const { levenbergMarquardt } = await import('ml-levenberg-marquardt');
  // The unknowns are logarithms of factors on the present prices, which therefore stay positive.
  const initialValues: number[] = [];
  mapPrices(start, only, () => initialValues.push(0));
  const pricesAt = (logs: readonly number[]): Prices => {
    let index = 0;
    return mapPrices(start, only, (price) => price * Math.exp(logs[index++]));
  };
  const residuals = (logs: readonly number[]): number[] => {
    const prices = pricesAt(logs);
    const all = logs.map((log) => log * INERTIA);
    for (const { start, loop } of Object.values(prices.kernels) as Correction[])
      all.push(Math.log(start) * RESTRAINT, Math.log(loop) * RESTRAINT);
    for (const observations of cases) {
      const errors = observations.map(({ workload, cycles }) =>
        Math.log(estimateCycles(workload, prices) / cycles),
      );
      const shared =
        observations.reduce((sum, { weight }, i) => sum + weight * errors[i], 0) /
        observations.reduce((sum, { weight }) => sum + weight, 0);
      observations.forEach(({ weight }, i) => {
        const error = errors[i] - FORGIVEN * shared;
        all.push((weight * error) / Math.sqrt(1 + Math.abs(error) / OUTLIER));
      });
    }
    return all;
  };
  const x = residuals(initialValues).map((_, index) => index);
  const { parameterValues } = levenbergMarquardt(
    { x, y: x.map(() => 0) },
    (logs) => {
      const all = residuals(logs);
      return (index): number => all[index];
    },
    {
      initialValues,
      damping: 1,
      gradientDifference: 1e-3,
      errorTolerance: 1e-3,
      maxIterations: 6,
      dampingStepDown: 2,
    },
  );
  return mapPrices(pricesAt(parameterValues), only, (price) => Number(price.toPrecision(3)));
}
