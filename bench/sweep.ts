/** Times the planner's candidates for a case: the data to which the dispatch table and the cost model are fitted. */
import { capture, type Graph } from '../lib';
import { checkCall } from '../lib/call';
import { runCall } from '../lib/gemm';
import { choiceName } from '../lib/plan/choice';
import { planCandidate, type Candidate } from '../lib/plan/plan';
import { Program } from '../lib/program';
import type { Case } from './case';
import { bestCublas, withOperands } from './measure';
import type { OperandSet } from './operands';
import type { Rig } from './rig';
import { Sample } from './verify';

export interface Sweep extends Case {
  cublasSeconds?: number;
  /** By `choiceName`; null where the result was wrong. */
  seconds: Record<string, number | null>;
}

const RUN_SECONDS = 0.15e-3;

function record(rig: Rig, candidate: Candidate, sets: readonly OperandSet[]): Graph {
  const program = new Program(rig.device, planCandidate(candidate, rig.device.target, 'sweep'));
  const graph = capture(() => {
    for (const { a, b, out } of sets) {
      const call = checkCall(a, b, { out });
      if (call.out) runCall(program, call, call.out);
    }
  });
  program.release();
  return graph;
}

export function sweep(
  rig: Rig,
  benchmark: Case,
  candidates: readonly Candidate[],
  runSeconds = RUN_SECONDS,
  rounds = 3,
): Promise<Sweep> {
  return withOperands(rig, benchmark, runSeconds, async (sets) => {
    const sample = new Sample(sets[0]);
    const graphs = candidates.map((candidate) => record(rig, candidate, sets));
    const right = graphs.map((graph) => sample.confirms(() => graph.replay()));
    const cublas = await bestCublas(rig, benchmark, sets, sample);
    const runs = cublas ? [...graphs, cublas] : graphs;
    const timings = await rig.time(runs, sets.length, rounds);
    for (const run of runs) run.dispose();
    const seconds = candidates.map(
      ({ choice }, index) =>
        [
          choiceName(choice) + (choice.tweaks ? JSON.stringify(choice.tweaks) : ''),
          right[index] ? timings[index].seconds : null,
        ] as const,
    );
    return {
      ...benchmark,
      cublasSeconds: timings.at(graphs.length)?.seconds,
      seconds: Object.fromEntries(seconds),
    };
  });
}
