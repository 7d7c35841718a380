/** Times the planner's candidates for a case: the data to which the cost model is fitted. */
import { checkCall } from '../lib/call';
import { Matrix } from '../lib/matrix';
import { choiceName } from '../lib/plan/choice';
import { candidatesFor } from '../lib/plan/plan';
import { shortlist, timeCandidates } from '../lib/tune/trial';
import type { Case } from './case';
import { withOperands } from './measure';
import { problemOf } from './problem';
import type { Rig } from './rig';

export interface Sweep extends Case {
  /** By `choiceName`. */
  seconds: Record<string, number>;
}

const ROUNDS = 3;

/** An eighth of the `count` candidates are those of a card without wgmma or clusters. */
export function sweep(rig: Rig, benchmark: Case, count: number): Promise<Sweep> {
  const { target } = rig.device;
  const all = candidatesFor(problemOf(benchmark), target, target.kernels);
  const portable = all.filter(({ choice }) => choice.kernel.family !== 'wgmma' && choice.clusterK === 1);
  const chosen = [...new Set([...shortlist(portable, count / 8), ...shortlist(all, count)])].slice(0, count);
  const least = Math.min(...chosen.map(({ seconds }) => seconds));
  const candidates = chosen.filter(({ seconds }) => seconds < 3 * least);
  return withOperands(rig, benchmark, 0, async ([{ a, b, out }]) => {
    const seconds = await timeCandidates(rig.stopwatch, checkCall(a, b, {}), Matrix.tensorOf('sweep', out), candidates, ROUNDS);
    return { ...benchmark, seconds: Object.fromEntries(candidates.map(({ choice }, index) => [choiceName(choice), seconds[index]])) };
  });
}
