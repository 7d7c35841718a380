// Inputs on which matrix libraries have failed. Views, tails and guards are covered for each kernel in catalogue.test.js.
const { explain, gemm, kernels, matrix, random, scope, zeros } = require('warpgemm');
const { onEachDevice, onGpu } = require('./support/devices');
const { kernelsFor } = require('./support/kernels');
const { filled, integers, referenceGemm } = require('./support/reference');
const { distinct, embed, firstDifference, outputFor, put } = require('./support/views');

// Made on the device, as an empty product plus a constant.
function constant(shape, value, dtype, device) {
  const [a, b] = [
    zeros([...shape.slice(0, -1), 0], { dtype, device }),
    zeros([0, shape.at(-1)], { dtype, device }),
  ];
  return gemm(a, b, { c: matrix(value, { device }) });
}

onEachDevice('hard cases', (device) => {
  const ones = (shape, dtype = 'f32') => constant(shape, 1, dtype, device);
  const scoped = (title, body) => test(title, () => scope(body));

  scoped('more than 2³¹ outputs', () => {
    const out = gemm(ones([131073, 128, 32], 'f16'), ones([32, 128], 'f16'));
    for (const batch of [0, 65536, 131071, 131072])
      expect(distinct(out.slice(0, batch, batch + 1))).toEqual([32]);
    // Summing each matrix's rows checks every output, and reads an operand of that size.
    const sums = gemm(out.reshape([131073, 128 * 128]), ones([128 * 128], 'f16'), { outDtype: 'f32' });
    expect(distinct(sums)).toEqual([32 * 128 * 128]);
  });

  scoped('more than 65535 batches', () => {
    const a = ones([131072, 1, 1]);
    for (const kernel of [undefined, ...kernelsFor(device, 'f32')])
      expect(distinct(gemm(a, a, { kernel }))).toEqual([1]);
  });

  scoped('more than 2²¹ rows', () => {
    const out = gemm(
      ones([2 ** 21 + 10, 2]),
      matrix(
        [
          [1, 0],
          [2, 1],
        ],
        { device },
      ),
    );
    expect([distinct(out.slice(1, 0, 1)), distinct(out.slice(1, 1, 2))]).toEqual([[3], [1]]);
  });

  scoped('beta 0 never reads c, also when K is split', () => {
    for (const dtype of ['f32', 'bf16']) {
      const [a, b, c] = [
        ones([4, 65536], dtype),
        ones([65536, 8], dtype),
        constant([4, 8], NaN, dtype, device),
      ];
      expect(explain(a, b, { c, beta: 0 }).split > 1).toBe(device !== 'cpu');
      expect(distinct(gemm(a, b, { c, beta: 0 }))).toEqual([65536]);
      expect(distinct(gemm(a, b, { c, beta: 0, out: c }))).toEqual([65536]);
    }
  });

  scoped('zero extents', () => {
    for (const dtype of ['f32', 'f16']) {
      const empty = (...shape) => zeros(shape, { dtype, device });
      const out = gemm(empty(3, 2, 0), empty(3, 0, 3));
      expect([out.shape, distinct(out)]).toEqual([[3, 2, 3], [0]]);
      const bias = matrix([-1, 0, 2], { device });
      expect([...gemm(empty(2, 0), empty(0, 3), { bias, activation: 'relu' }).readSync()]).toEqual([
        0, 0, 2, 0, 0, 2,
      ]);
      expect(gemm(empty(0, 4), empty(4, 3)).shape).toEqual([0, 3]);
      expect(gemm(empty(2, 4), empty(4, 0)).shape).toEqual([2, 0]);
      expect(gemm(empty(0, 2, 4), empty(4, 3)).readSync()).toHaveLength(0);
    }
  });

  test.each(['a', 'b', 'out'])('%s starts one element into its storage', (shifted) => {
    const how = (name) => ({ dtype: 'f16', device, lead: name === shifted ? 1 : 0 });
    const [a, b] = ['a', 'b'].map((name) => embed(filled([64, 64], 1), how(name)).view);
    const { view: out, check } = outputFor(filled([64, 64], 64), how('out'));
    gemm(a, b, { out });
    expect(check()).toBeNull();
  });

  scoped('a batch of one broadcasts', () => {
    expect(distinct(gemm(ones([1, 32, 32], 'bf16'), ones([32, 32, 32], 'bf16')))).toEqual([32]);
  });

  scoped('out is both operands', () => {
    const a = ones([2, 999, 999]);
    expect(distinct(gemm(a, a, { out: a }))).toEqual([999]);
  });

  scoped('out overlaps c and bias', () => {
    const [a, b, start] = [integers([200, 40], 1), integers([40, 200], 2), integers([200, 200], 3)];
    const [x, y] = [put(a, 'f16', device), put(b, 'f16', device)];
    const turned = {
      shape: start.shape,
      values: start.values.map((_, i) => start.values[(i % 200) * 200 + Math.floor(i / 200)]),
    };
    const cases = [
      [(out) => ({ c: out }), { c: start }],
      [(out) => ({ c: out.T }), { c: turned }],
      [(out) => ({ bias: out.slice(0, 0, 1) }), { bias: { values: start.values.slice(0, 200) } }],
    ];
    for (const [options, reference] of cases) {
      const out = put(start, 'f16', device);
      gemm(x, y, { ...options(out), out });
      expect(firstDifference(out.readSync(), referenceGemm(a, b, reference).values)).toBeNull();
    }
  });

  scoped('bias follows columns', () => {
    const columns = Float32Array.from({ length: 256 }, (_, j) => j);
    const out = gemm(zeros([128, 64], { dtype: 'f16', device }), ones([64, 256], 'f16'), {
      bias: matrix(columns, { device }),
    });
    expect(
      firstDifference(
        out.readSync(),
        new Float32Array(128 * 256).map((_, i) => i % 256),
      ),
    ).toBeNull();
  });

  test.each(['relu', 'gelu', 'geluTanh', 'silu'])(
    'NaN passes through %s and stays in its row',
    (activation) => {
      const a = filled([100, 64], 1);
      a.values[37 * 64 + 5] = NaN;
      for (const dtype of ['f32', 'bf16']) {
        const out = gemm(put(a, dtype, device), ones([64, 80], dtype), { activation });
        expect(
          [
            [0, 37],
            [37, 38],
            [38, 100],
          ].map(([start, end]) => distinct(out.slice(0, start, end))),
        ).toEqual([[64], [NaN], [64]]);
      }
    },
  );

  scoped('f32 keeps all its bits', () => {
    const identity = new Float32Array(2048 * 2048).map((_, i) => Number(i % 2049 === 0));
    expect(
      distinct(
        gemm(
          constant([2048, 2048], 1024.5, 'f32', device),
          matrix(identity, { shape: [2048, 2048], device }),
        ),
      ),
    ).toEqual([1024.5]);
  });

  // A permutation matrix keeps the values exact however long the chain.
  const rotation = (size) =>
    put(
      {
        shape: [size, size],
        values: new Float64Array(size * size).map((_, i) =>
          Number(i % size === (Math.floor(i / size) + 1) % size),
        ),
      },
      'bf16',
      device,
    );
  const rotated = ({ values }, size, down, across) =>
    values.map(
      (_, i) =>
        values[
          ((Math.floor(i / size) + down) % size) * size + (((i % size) - (across % size) + size) % size)
        ],
    );

  test.each([64, 257, 512])('a chain of %d² products through a, then b, with no waits', (size) => {
    const [start, turn] = [integers([size, size], 7), rotation(size)];
    let x = put(start, 'bf16', device);
    for (let i = 0; i < 60; i++) {
      const previous = x;
      x = i % 2 ? gemm(turn, x) : gemm(x, turn);
      previous.dispose(); // so that the next result may be given its memory
    }
    expect(firstDifference(x.readSync(), rotated(start, size, 30, 30))).toBeNull();
  });

  test.each([64, 257, 512])("each %d² product overwrites the previous one's input", (size) => {
    const [start, turn] = [integers([size, size], 8), rotation(size)];
    const pair = [put(start, 'bf16', device), zeros([size, size], { dtype: 'bf16', device })];
    for (let i = 0; i < 60; i++) gemm(pair[i % 2], turn, { out: pair[1 - (i % 2)] });
    expect(firstDifference(pair[0].readSync(), rotated(start, size, 0, 60))).toBeNull();
  });
});

onGpu('hard cases', (device) => {
  test.each(
    [['f16'], ['f32', 'fast'], ['f32', 'tf32'], ['f64']].map(([dtype, precision]) => ({ dtype, precision })),
  )('the same bits on every run of every kernel: $dtype $precision', async ({ dtype, precision }) => {
    const [a, b] = [
      random([16, 8192], { dtype, device, seed: 1 }),
      random([8192, 512], { dtype, device, seed: 2 }),
    ];
    for (const kernel of [undefined, ...kernelsFor(device, dtype, precision)]) {
      const runs = kernel ? 40 : 1000;
      const all = zeros([runs, 16, 512], { device });
      for (let run = 0; run < runs; run++)
        gemm(a, b, { kernel, precision, out: all.slice(0, run, run + 1).reshape([16, 512]) });
      const bits = Buffer.from((await all.readBits()).buffer);
      const size = bits.length / runs;
      expect([kernel, bits.subarray(size).equals(bits.subarray(0, -size))]).toEqual([kernel, true]);
    }
  });

  test('each family indexes past 2³¹ elements in a batch of its own operands', () => {
    scope(() => {
      const [a, b] = [
        constant([131073, 128, 8], 1, 'f16', device),
        constant([131073, 8, 128], 1, 'f16', device),
      ];
      const out = zeros([131073, 128, 128], { dtype: 'f16', device });
      const first = (family) => kernels(device).find((kernel) => kernel.family === family)?.name;
      for (const [index, kernel] of ['wgmma', 'mma', 'simt'].map(first).filter(Boolean).entries()) {
        gemm(a, b, { out, kernel, alpha: index + 1 });
        expect(distinct(out.slice(0, 131070))).toEqual([8 * (index + 1)]);
        expect(distinct(gemm(out, b.T, { kernel }).slice(0, 131070))).toEqual([1024 * (index + 1)]);
      }
    });
  });
});
