// Launches that overlap: each must see all that earlier ones wrote, and nothing of later ones.
const { capture, gemm, groupedGemm, matrix, scope, zeros } = require('warpgemm');
const { onGpu } = require('./support/devices');
const { kernelsFor } = require('./support/kernels');

function overlapping(device, dtype) {
  const filled = (shape, value) =>
    matrix(new Float32Array(shape[0] * shape[1]).fill(value), { shape, dtype, device });
  const isAll = (m, value) => m.readSync().every((each) => each === value);

  // A graph runs its launches back to back, however slow the host is.
  const forEachKernel = (record, form) => {
    const wrong = kernelsFor(device, dtype, 'full', form).filter((kernel) =>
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
      const outs = [1, 2, 3].map(() => zeros([2500, 2000], { dtype, device }));
      // Adding to the output shows a tile that was skipped or done twice.
      return capture(() => {
        for (let round = 0; round < 4; round++) for (const out of outs) gemm(a, b, { c: out, out, kernel });
        return [[outs[1], 4 * 72]];
      });
    });
  });

  test('experts whose rows and offsets the launch before wrote', () => {
    const [size, steps] = [256, 20];
    const [means, ones] = [filled([3 * size, size], 1 / size).reshape([3, size, size]), filled([1, size], 1)];
    const [good, bad] = [
      [100, 101, size],
      [9, 8, 7],
    ].map((values) => matrix(values, { dtype: 'i32', device }));
    forEachKernel((kernel) => {
      const [pair, offsets] = [[filled([size, size], 0), filled([size, size], -1)], bad.contiguous()];
      return capture(() => {
        for (let step = 0; step < steps; step++) {
          if (step % 4 === 0) [bad, good].forEach((values) => offsets.write(values));
          groupedGemm(pair[step % 2], means, { offsets, c: ones, out: pair[1 - (step % 2)], kernel });
        }
        return [[pair[0], steps]];
      });
    }, 'grouped');
  });
}

onGpu('overlapping launches', (device) => {
  describe.each(['f16', 'f32', 'f64'])('%s', (dtype) => overlapping(device, dtype));
});
