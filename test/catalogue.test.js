// Every catalogue entry, forced in turn, against the FP64 reference.
const { explain, gemm } = require('warpgemm');
const { onEachDevice } = require('./support/devices');
const { kernelsFor } = require('./support/kernels');
const { PROBLEMS, stage } = require('./support/problems');
const { absolute, reals, referenceGemm } = require('./support/reference');
const { firstDifference, put, ROUNDOFF } = require('./support/views');

const ARITHMETICS = [
  ['bf16', 'bf16'],
  ['f16', 'f16'],
  ['f32', 'f32'],
  ['fast', 'f32', 'fast'],
  ['tf32', 'f32', 'tf32'],
  ['f64', 'f64'],
].map(([name, dtype, precision]) => ({ name, dtype, precision }));

function failuresOf(problems, forced) {
  return problems.flatMap(({ name, a, b, options, check }) => {
    expect(explain(a, b, { ...options, ...forced }).kernel).toBe(forced.kernel);
    gemm(a, b, { ...options, ...forced });
    const difference = check();
    return difference ? [`${name}: ${difference}`] : [];
  });
}

onEachDevice('catalogue', (device) => {
  describe.each(ARITHMETICS)('$name', ({ dtype, precision }) => {
    let problems, real;
    beforeAll(() => {
      problems = PROBLEMS.map((problem) => stage(problem, dtype, device));
      const format = precision === 'tf32' ? precision : dtype;
      const [a, b] = [reals([70, 700], 5, format), reals([700, 90], 6, format)];
      const [sums, magnitudes] = [referenceGemm(a, b).values, referenceGemm(absolute(a), absolute(b)).values];
      real = { a: put(a, dtype, device), b: put(b, dtype, device), sums, magnitudes };
    });

    test.each(kernelsFor(device, dtype, precision))('%s', (kernel) => {
      expect(failuresOf(problems, { kernel, precision })).toEqual([]);

      // With signs at random, the error of FP32 sums stays far below its worst case of K roundings.
      const outDtype = dtype === 'f64' ? 'f64' : 'f32';
      const result = gemm(real.a, real.b, { kernel, precision, outDtype }).readSync();
      expect(
        firstDifference(result, real.sums, (_, i) => 16 * ROUNDOFF[outDtype] * real.magnitudes[i]),
      ).toBeNull();
    });
  });

  describe.each(['bf16', 'f16', 'f32', 'f64'])('%s gated', (dtype) => {
    let problems;
    beforeAll(() => {
      // The halves are a batch axis too, and TMA takes only three.
      problems = PROBLEMS.filter(({ aBatch = [] }) => aBatch.length < 3).map((problem) =>
        stage(problem, dtype, device, true),
      );
    });

    test.each(kernelsFor(device, dtype, 'full', 'gated'))('%s', (kernel) => {
      expect(failuresOf(problems, { kernel })).toEqual([]);
    });
  });
});
