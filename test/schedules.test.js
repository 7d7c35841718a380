// Every schedule that the planner could choose for a kernel: swapped, multicast, split in a cluster or in slices.
const { checkCall } = require('../dist/lib/call');
const { runCall } = require('../dist/lib/gemm');
const { choiceName } = require('../dist/lib/plan/choice');
const { candidatesFor, planCandidate } = require('../dist/lib/plan/plan');
const { checkProblem } = require('../dist/lib/problem');
const { Program } = require('../dist/lib/program');
const { onGpu } = require('./support/devices');
const { PROBLEMS, stage } = require('./support/problems');

const MANY_TILES = { name: 'many tiles to each cluster', mnk: [264, 264, 136], aBatch: [8, 1], bBatch: [6] };

function schedules(device, dtype, precision, gated) {
  const problems = [...PROBLEMS.filter(({ options }) => !options?.activation), MANY_TILES];
  test.each(problems)('$name', (description) => {
    const { a, b, options, check } = stage(description, dtype, device, gated);
    const call = checkCall(a, b, { ...options, precision });
    const { target } = call.a.storage.device;
    let candidates = candidatesFor(checkProblem(call).problem, target, target.kernels);
    if (description === MANY_TILES)
      candidates = candidates.filter(({ choice }) => !choice.swap && choice.clusterN === 1);
    const failures = candidates.flatMap((candidate) => {
      const program = new Program(call.a.storage.device, planCandidate(candidate, target, 'test'));
      runCall(program, call, call.out);
      program.release();
      const difference = check();
      return difference ? [`${choiceName(candidate.choice)}: ${difference}`] : [];
    });
    expect(candidates.length).toBeGreaterThan(0);
    expect({ count: failures.length, first: failures.slice(0, 8) }).toEqual({ count: 0, first: [] });
  });
}

onGpu('schedules', (device) => {
  describe.each(['bf16', 'f64'])('%s', (dtype) => schedules(device, dtype));
  describe.each(['bf16', 'f32'])('%s gated', (dtype) => schedules(device, dtype, undefined, true));
  describe.each(['fast', 'tf32'])('f32 %s', (precision) => schedules(device, 'f32', precision));
});
