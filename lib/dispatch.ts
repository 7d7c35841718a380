/** The plan for a call: that of a forced kernel, else the tuned one, else the dispatch table's. */
import type { Call } from './call';
import { checkGroupedProblem } from './grouped/problem';
import type { Layout } from './layout';
import { choiceName } from './plan/choice';
import { candidatesFor, planCandidate, planGemm, type Plan } from './plan/plan';
import { checkProblem, type Operands, type Problem } from './problem';
import { TuningCache } from './tune/cache';

export function problemOf(call: Operands): { problem: Problem; result: Layout } {
  return call.groups ? checkGroupedProblem(call, call.groups) : checkProblem(call);
}

export function planCall({ a, kernel }: Call, problem: Problem): Plan {
  const { device } = a.storage;
  const { target } = device;
  if (kernel !== undefined || problem.groups || problem.patches) return planGemm(problem, target, kernel);
  const tuned = TuningCache.of(device).recall(problem, (name) => {
    const kernels = target.kernels.filter((entry) => name.startsWith(`${entry.name} `));
    return candidatesFor(problem, target, kernels).find(({ choice }) => choiceName(choice) === name);
  });
  return tuned ? planCandidate(tuned, target, 'tuned') : planGemm(problem, target);
}
