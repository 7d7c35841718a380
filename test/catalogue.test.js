// Every catalogue entry, forced in turn, against the FP64 reference.
const { explain, gemm, kernels } = require('warpgemm');
const { hasGpu, onEachDevice } = require('./support/devices');
const { PROBLEMS, stage } = require('./support/problems');
const { reals, referenceGemm } = require('./support/reference');
const { H100 } = require('./support/targets');
const { firstDifference, put, ROUNDOFF } = require('./support/views');
const { takesDType } = require('../dist/lib/plan/catalogue');

function namesFor(device, dtype) {
  if (device !== 'cpu' && !hasGpu)
    return H100.kernels.filter((kernel) => takesDType(kernel, dtype)).map(({ name }) => name);
  return kernels(device)
    .filter(({ dtypes }) => dtypes.includes(dtype))
    .map(({ name }) => name);
}

onEachDevice('catalogue', (device) => {
  describe.each(['bf16', 'f16', 'f32', 'f64'])('%s', (dtype) => {
    let problems, real;
    beforeAll(() => {
      problems = PROBLEMS.map((problem) => stage(problem, dtype, device));
      const [a, b] = [reals([70, 700], 5, dtype), reals([700, 90], 6, dtype)];
      const absolute = ({ shape, values }) => ({ shape, values: values.map(Math.abs) });
      const [sums, magnitudes] = [referenceGemm(a, b).values, referenceGemm(absolute(a), absolute(b)).values];
      real = { a: put(a, dtype, device), b: put(b, dtype, device), sums, magnitudes };
    });

    test.each(namesFor(device, dtype))('%s', (kernel) => {
      const failures = problems.flatMap(({ name, a, b, options, check }) => {
        expect(explain(a, b, { ...options, kernel }).kernel).toBe(kernel);
        gemm(a, b, { ...options, kernel });
        const difference = check();
        return difference ? [`${name}: ${difference}`] : [];
      });
      expect(failures).toEqual([]);

      // With signs at random, the error of FP32 sums stays far below its worst case of K roundings.
      const outDtype = dtype === 'f64' ? 'f64' : 'f32';
      const result = gemm(real.a, real.b, { kernel, outDtype }).readSync();
      expect(
        firstDifference(result, real.sums, (_, i) => 16 * ROUNDOFF[outDtype] * real.magnitudes[i]),
      ).toBeNull();
    });
  });
});
