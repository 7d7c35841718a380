/** The planner: a pure function of the problem, the device and the catalogue. */
import { BYTES } from '../dtype';
import { failure } from '../errors';
import { leastBy } from '../math';
import { transposeProblem, type Problem } from '../problem';
import { formOf, type Kernel } from './catalogue';
import { choicesFor, suits, type Choice } from './choice';
import { estimateCycles } from './cost';
import { footprintOf, type Footprint } from './footprint';
import { lower } from './lower';
import { WORKSPACE_BYTES } from './scratch';
import type { Steps } from './step';
import { matchingRules } from './table';
import type { Target } from './target';
import { viewBytes } from './view';
import { workloadOf } from './workload';

export interface Candidate {
  choice: Choice;
  /** Swapped if the choice says so. */
  problem: Problem;
  footprint: Footprint;
  seconds: number;
}

export interface Plan extends Steps {
  choice: Choice;
  rule: string;
  tile: { m: number; n: number; k: number };
  waves: number;
}

const SPARE_SCRATCH_BYTES = 64 * 2 ** 20;

/** Room for a copy of each operand. */
function mostScratch({ a, b, out, batchShape }: Problem): number {
  return [a, b, out].reduce((sum, view) => sum + viewBytes(view, batchShape), SPARE_SCRATCH_BYTES);
}

/**
 * Every choice of these kernels that fits the device and the limit on scratch, with its estimated time. `f32` and
 * `f64` have kernels for any strides, so they keep to the workspace, less what aligns each matrix in it. Formats
 * with fewer bits have none, so they are packed whatever that takes.
 */
export function candidatesFor(
  problem: Problem,
  target: Target,
  kernels: readonly Kernel[],
  scratchLimit = BYTES[problem.dtype] > 2 ? WORKSPACE_BYTES - 1024 : mostScratch(problem),
): Candidate[] {
  const swapped = transposeProblem(problem);
  const candidates: Candidate[] = [];
  for (const choice of kernels.flatMap((kernel) => choicesFor(kernel, problem, target))) {
    const oriented = choice.swap ? swapped : problem;
    const footprint = footprintOf(oriented, choice, target);
    if (
      !footprint ||
      (problem.format === 'dense' ? footprint.packedBytes : 0) + footprint.partialBytes > scratchLimit
    )
      continue;
    const seconds =
      target.kind === 'gpu'
        ? estimateCycles(workloadOf(oriented, choice, footprint, target)) / target.clockHertz
        : 0;
    candidates.push({ choice, problem: oriented, footprint, seconds });
  }
  return candidates;
}

export function planCandidate({ choice, problem, footprint }: Candidate, target: Target, rule: string): Plan {
  const tile = { m: footprint.tileM, n: footprint.tileN, k: choice.kernel.tileK };
  return {
    ...lower(problem, choice, footprint, target),
    choice,
    rule,
    tile,
    waves: footprint.units / footprint.places,
  };
}

export function planGemm(problem: Problem, target: Target, forced?: string): Plan {
  const { candidate, rule } = chooseCandidate(problem, target, forced);
  return planCandidate(candidate, target, rule);
}

/** The cheapest candidate of the first rule that has any, or of the `forced` kernel. */
export function chooseCandidate(
  problem: Problem,
  target: Target,
  forced?: string,
): { candidate: Candidate; rule: string } {
  const groups =
    forced === undefined
      ? matchingRules(problem, target).map((rule) => ({
          ...rule,
          kernels: target.kernels.filter(({ name }) => rule.kernels.test(name)),
        }))
      : [{ name: 'forced', kernels: [forcedKernel(problem, target, forced)], only: undefined }];
  const scratchLimit = forced === undefined ? undefined : mostScratch(problem);
  for (const { name, kernels, only } of groups) {
    const candidates = candidatesFor(problem, target, kernels, scratchLimit).filter(
      ({ choice, footprint }) => only?.(choice, footprint) ?? true,
    );
    if (candidates.length > 0)
      return { candidate: leastBy(candidates, ({ seconds }) => seconds), rule: name };
  }
  const size = `${problem.m}×${problem.n}×${problem.k} with ${problem.batchShape.length} batch axes of ${problem.batches} matrices`;
  if (forced === undefined)
    throw failure('ERR_SHAPE', `gemm: ${size} has more tiles than one launch can number; work in slices`);
  throw failure(
    'ERR_OPTION',
    `gemm: kernel '${forced}' cannot run ${size} on this device; leave kernel out to let the table choose`,
  );
}

function forcedKernel(problem: Problem, { kernels }: Target, name: string): Kernel {
  const able = kernels.filter((entry) => suits(entry, problem));
  const kernel = able.find((entry) => entry.name === name);
  if (kernel) return kernel;
  const { format, dtype, precision, gated, groups, patches } = problem;
  const kind = `${format === 'dense' ? dtype : format}${dtype === 'f32' ? ` at precision '${precision}'` : ''}, ${formOf(gated, !!groups, !!patches)}`;
  const names = able.map((entry) => entry.name).join(', ');
  throw failure(
    'ERR_OPTION',
    `gemm: this device has no kernel '${name}' for ${kind}; expected one of ${names}`,
  );
}
