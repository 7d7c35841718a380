// Launches that overlap: each must see all that earlier ones wrote, and nothing of later ones.
const { capture, gemm, kernels, matrix, scope, zeros } = require('warpgemm');
const { onGpu } = require('./support/devices');

onGpu('overlapping launches', (device) => {
  const filled = (shape, value) =>
    matrix(new Float32Array(shape[0] * shape[1]).fill(value), { shape, dtype: 'f16', device });
  const isAll = (m, value) => m.readSync().every((each) => each === value);

  // A graph runs its launches back to back, however slow the host is.
  const forEachKernel = (record) => {
    const names = kernels(device)
      .filter(({ dtypes }) => dtypes.includes('f16'))
      .map(({ name }) => name);
    const wrong = names.filter((kernel) =>
      scope(() => {
        const graph = record(kernel);
        graph.replay();
        return !graph.result.every(([m, value]) => isAll(m, value));
      }),
    );
    expect(wrong).toEqual([]);
  };

  test.each([1, 2, 3])('%d interleaved chains through a, b and c', (chains) => {
    const [size, steps] = [256, 30];
    const [mean, ones] = [filled([size, size], 1 / size), filled([size, size], 1)];
    forEachKernel((kernel) => {
      const pairs = Array.from({ length: chains }, (_, chain) => [
        filled([size, size], 100 * chain),
        filled([size, size], -1),
      ]);
      return capture(() => {
        for (let step = 0; step < steps; step++) {
          for (const pair of pairs) {
            // Each of these adds one, and overwrites what the step before read.
            const [x, out] = step % 2 ? pair.toReversed() : pair;
            const [a, b, c] = [
              [x, mean, ones],
              [mean, x, ones],
              [mean, ones, x],
            ][step % 3];
            gemm(a, b, { c, out, kernel });
          }
        }
        return pairs.map(([x], chain) => [x, 100 * chain + steps]);
      });
    });
  });

  test('independent products with more tiles than the device holds', () => {
    const [a, b] = [filled([2500, 72], 1), filled([72, 2000], 1)];
    forEachKernel((kernel) => {
      const outs = [1, 2, 3].map(() => zeros([2500, 2000], { dtype: 'f16', device }));
      // Adding to the output shows a tile that was skipped or done twice.
      return capture(() => {
        for (let round = 0; round < 4; round++) for (const out of outs) gemm(a, b, { c: out, out, kernel });
        return [[outs[1], 4 * 72]];
      });
    });
  });
});
