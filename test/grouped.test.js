// groupedGemm: every kernel on uneven experts, its options, and bad routing on the host and on the device.
const fc = require('fast-check');
const { capture, explain, gemm, groupedGemm, matrix, memory, random, scope, zeros } = require('warpgemm');
const { onEachDevice } = require('./support/devices');
const { coded } = require('./support/errors');
const { kernelsFor } = require('./support/kernels');
const { filled, integers, referenceGrouped } = require('./support/reference');
const { activationTolerance, distinct, embed, outputFor, put } = require('./support/views');

const aligned = { pad: 'aligned' };
const endsOf = (sizes) =>
  sizes.map((_, expert) => sizes.slice(0, expert + 1).reduce((sum, size) => sum + size, 0));
const picks = (count, limit) => Array.from({ length: count }, (_, i) => (i * 7919 + 3) % limit);

// sizes: the rows of each expert; spare: rows beyond the last; tokens: rows of `a`, if they are gathered.
const PROBLEMS = [
  { name: 'empty experts and spare rows', sizes: [16, 0, 32, 0], spare: 16, nk: [72, 64] },
  {
    name: 'uneven experts',
    sizes: [1, 300, 0, 129, 64, 65, 7],
    spare: 3,
    nk: [264, 200],
    b: { transposed: true },
  },
  {
    name: 'gathered rows',
    sizes: [70, 3, 140],
    spare: 5,
    tokens: 50,
    nk: [136, 139],
    a: aligned,
    b: aligned,
  },
  { name: 'more tiles than the device holds', sizes: picks(700, 5), nk: [40, 72], b: { transposed: true } },
  { name: 'several bands of tiles', sizes: [5, 2300], tokens: 9, nk: [264, 16] },
  {
    name: 'misaligned',
    sizes: [33, 70],
    tokens: 80,
    nk: [131, 75],
    a: { lead: 1 },
    b: { lead: 1 },
    out: { lead: 3 },
  },
  {
    name: 'column-major',
    sizes: [37, 50],
    spare: 9,
    nk: [24, 40],
    a: { transposed: true },
    out: { transposed: true },
  },
  { name: 'one expert and K of 1', sizes: [20], nk: [8, 1] },
  { name: 'no rows for any expert', sizes: [0, 0], spare: 200, nk: [16, 16], bias: 'own' },
  { name: 'f32 output', sizes: [9, 90], nk: [136, 64], out: { dtype: 'f32' } },
  {
    name: 'bias, c and SiLU',
    sizes: [20, 0, 77],
    spare: 4,
    nk: [72, 264],
    bias: 'own',
    c: true,
    options: { alpha: 1 / 32, activation: 'silu' },
  },
];

function stage(
  { sizes, spare = 0, tokens, nk: [n, k], topK, onDevice = true, ...problem },
  dtype,
  device,
  gated,
) {
  const offsets = endsOf(sizes);
  const [count, width] = [offsets.at(-1) + spare, gated ? 2 * n : n];
  const arrays = { a: integers([tokens ?? count, k], 1), b: integers([sizes.length, k, width], 2) };
  if (problem.bias) arrays.bias = integers(problem.bias === 'own' ? [sizes.length, width] : [width], 3);
  if (problem.c) arrays.c = integers([count, width], 4);
  const rows = tokens && picks(count, tokens);
  const table = (value) =>
    Array.from({ length: 11 }, (_, i) => Array.from({ length: topK }, (_, j) => value(i * topK + j)));
  const combine =
    topK && count
      ? { rows: table((i) => (i * 31) % count), weights: table((i) => ((i % 7) - 3) / 4) }
      : undefined;
  const expected = referenceGrouped(arrays.a, arrays.b, {
    ...problem.options,
    ...arrays,
    offsets,
    rows,
    combine,
    gated,
  });

  const place = ([name, array]) => [
    name,
    embed(array, { dtype, device, ...(name.length === 1 && problem[name]) }).view,
  ];
  const { a, b, ...addends } = Object.fromEntries(Object.entries(arrays).map(place));
  const send = (values, as = 'i32') => (values && onDevice ? matrix(values, { dtype: as, device }) : values);
  const tolerance = problem.options?.activation && activationTolerance(dtype, dtype);
  const { view: out, check } = outputFor(expected, { dtype, device, tolerance, ...problem.out });
  const routing = {
    offsets: send(offsets),
    rows: send(rows),
    combine: combine && { rows: send(combine.rows), weights: send(combine.weights, dtype) },
  };
  return {
    name: problem.name,
    a,
    b,
    options: { ...problem.options, ...addends, ...routing, gated, out },
    check,
  };
}

onEachDevice('groupedGemm', (device) => {
  describe.each(
    ['bf16', 'f16', 'f32', 'f64'].flatMap((dtype) => [
      [dtype, 'grouped'],
      [dtype, 'grouped gated'],
    ]),
  )('%s %s', (dtype, form) => {
    let problems;
    beforeAll(() => {
      problems = PROBLEMS.map((problem) => stage(problem, dtype, device, form.includes('gated')));
    });

    test.each(kernelsFor(device, dtype, 'full', form))('%s', (kernel) => {
      const failures = problems.flatMap(({ name, a, b, options, check }) => {
        expect(explain(a, b, { ...options, kernel }).kernel).toBe(kernel);
        groupedGemm(a, b, { ...options, kernel });
        const difference = check();
        return difference ? [`${name}: ${difference}`] : [];
      });
      expect(failures).toEqual([]);
    });
  });

  test('equals the reference for any routing and options', () => {
    const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
    const placement = fc.record({
      transposed: fc.boolean(),
      lead: fc.constantFrom(0, 0, 1),
      step: fc.constantFrom(1, 1, 2),
    });
    const problems = fc.record({
      sizes: fc.array(fc.oneof(fc.nat(2), fc.nat(90)), { minLength: 1, maxLength: 6 }),
      spare: fc.nat(5),
      tokens: optional(fc.integer({ min: 1, max: 40 })),
      nk: fc.tuple(fc.nat(70), fc.nat(70)),
      topK: optional(fc.integer({ min: 1, max: 3 })),
      onDevice: fc.boolean(),
      bias: optional(fc.constantFrom('own', 'shared')),
      c: fc.boolean(),
      a: placement,
      b: placement,
      out: fc.oneof(placement, fc.record({ dtype: fc.constantFrom('f64', 'f32', 'bf16') })),
    });
    const property = fc.property(
      problems,
      fc.constantFrom('bf16', 'f16', 'f32', 'f64'),
      fc.boolean(),
      (problem, dtype, gated) =>
        scope(() => {
          const { a, b, options, check } = stage(problem, dtype, device, gated);
          expect(groupedGemm(a, b, options)).toBe(options.out);
          expect(check()).toBeNull();
        }),
    );
    fc.assert(property, { seed: 5, numRuns: 250, endOnFailure: true });
  });

  const ones = (shape) => put(filled(shape, 1), 'bf16', device);
  const indices = (values) => matrix(values, { dtype: 'i32', device });
  // Expert e multiplies by 8 (e + 1).
  const experts = (count) =>
    matrix(
      Array.from({ length: count }, (_, e) => Array(8).fill(Array(8).fill(e + 1))),
      { dtype: 'bf16', device },
    );
  const firstColumn = (m) => [...m.slice(1, 0, 1).readSync()];

  test('routes 65536 rows, and frees what it made', () => {
    const [a, b, before] = [ones([3, 8]), experts(4), memory(device).inUse];
    scope(() => {
      const result = groupedGemm(a, b, { offsets: [1, 1, 60000, 65536], rows: picks(65536, 3) });
      const parts = [
        [0, 1],
        [1, 60000],
        [60000, 65536],
      ].map((range) => distinct(result.slice(0, ...range)));
      expect(parts).toEqual([[8], [24], [32]]);
    });
    expect(memory(device).inUse).toBeLessThanOrEqual(before);
  });

  test('gives the same bits every time', () => {
    const [a, b] = [
      [300, 256],
      [5, 256, 200],
    ].map((shape, seed) => random(shape, { dtype: 'bf16', device, seed }));
    const combine = {
      rows: picks(100, 298).map((row) => [row, row + 2, 7]),
      weights: random([100, 3], { device }),
    };
    const run = () =>
      scope(() =>
        Buffer.from(
          groupedGemm(a, b, { offsets: [9, 9, 200, 230, 300], combine, outDtype: 'f32' }).readSync().buffer,
        ).toString('hex'),
      );
    expect(new Set(Array.from({ length: 30 }, run)).size).toBe(1);
  });

  test('a graph follows new routing, and recovers from bad routing', async () => {
    const [a, b, offsets] = [ones([4, 8]), experts(3), indices([1, 2, 4])];
    const graph = capture(() => groupedGemm(a, b, { offsets }));
    const replayWith = (values) => (offsets.write(values), graph.replay(), graph.result);
    expect(firstColumn(replayWith([1, 2, 4]))).toEqual([8, 16, 24, 24]);
    const spoilt = replayWith([3, 2, 4]).contiguous();
    expect(firstColumn(replayWith([0, 3, 3]))).toEqual([16, 16, 16, 0]);
    await expect(spoilt.read()).rejects.toEqual(coded('ERR_INDEX', /offsets/));
  });

  test.each([
    ['falling offsets', { offsets: [3, 2, 4] }, /offsets/],
    ['a negative offset', { offsets: [-(2 ** 31), 2, 4] }, /offsets/],
    ['an offset beyond the rows', { offsets: [1, 2, 2 ** 31 - 1] }, /offsets/],
    ['a row beyond a', { rows: [0, 1, 4, 2] }, /rows|row index/],
    ['a negative row', { rows: [0, -(2 ** 30), 1, 2] }, /rows|row index/],
    ['a bad row to combine', { combine: [[0, 2 ** 30]] }, /rows|row index/],
  ])(
    '%s is refused on the host and reported from the device',
    async (_, { offsets = [1, 2, 4], rows, combine }, message) => {
      const call = (dtype, send) =>
        groupedGemm(ones([4, 8]).to({ dtype }), experts(3).to({ dtype }), {
          offsets: send(offsets),
          rows: rows && send(rows),
          combine: combine && { rows: send(combine), weights: [[1, 1]] },
        });
      expect(() => call('bf16', (values) => values)).toThrow(coded('ERR_INDEX', message));
      for (const dtype of ['bf16', 'f32'])
        await expect(call(dtype, indices).read()).rejects.toEqual(coded('ERR_INDEX', message));
    },
  );

  test('indices beyond the last offset may be anything', () => {
    const result = groupedGemm(ones([2, 8]), experts(2), {
      offsets: indices([1, 2]),
      rows: indices([1, 0, -1, 99]),
    });
    expect(firstColumn(result)).toEqual([8, 16, 0, 0]);
  });

  test('a fault sticks to all that is computed from it, and to nothing else', () => {
    const [clean, input, partly] = [ones([8, 8]), ones([8, 8]), ones([9, 8])];
    const graph = capture(() => gemm(input, clean));
    const bad = groupedGemm(clean, experts(2), { offsets: indices([5, 4]) });
    const unrelated = gemm(clean, clean);
    partly.slice(0, 0, 8).write(bad);
    partly.slice(0, 8).write(ones([1, 8]));
    input.write(bad);
    graph.replay();
    const heirs = [
      bad.T,
      gemm(clean, bad),
      gemm(clean, clean, { c: bad }),
      bad.to({ dtype: 'f32', device: 'cpu' }),
      partly,
      graph.result,
    ];
    for (const heir of heirs) expect(() => heir.readSync()).toThrow(coded('ERR_INDEX', /groupedGemm/));
    expect(distinct(unrelated)).toEqual([8]);

    input.write(clean);
    graph.replay();
    expect([distinct(graph.result), distinct(gemm(clean, clean, { out: bad }))]).toEqual([[8], [8]]);
  });

  test('out may be a', () => {
    const a = ones([300, 8]);
    groupedGemm(a, experts(2), { offsets: [0, 300], rows: picks(300, 300), out: a });
    expect(distinct(a)).toEqual([16]);
  });

  test.each([
    ['ERR_OPTION', /offsets is required/, () => ({ offsets: undefined })],
    ['ERR_OPTION', /unknown option 'offset'/, () => ({ offset: [] })],
    ['ERR_SHAPE', /one for each of the 3 experts/, () => ({ offsets: [1, 4] })],
    ['ERR_INDEX', /element 1 of offsets/, () => ({ offsets: [1, 1.5, 4] })],
    ['ERR_DTYPE', /offsets.*i32/, () => ({ offsets: zeros([3], { device }) })],
    ['ERR_SHAPE', /rows.*one axis/, () => ({ rows: [[0], [1], [2], [3]] })],
    ['ERR_SHAPE', /bias/, () => ({ bias: ones([2, 8]) })],
    ['ERR_SHAPE', /like combine.rows/, () => ({ combine: { rows: [[0, 1]], weights: [[1]] } })],
    ['ERR_SHAPE', /out.*\[1, 8\]/, () => ({ combine: { rows: [[0]], weights: [[1]] }, out: ones([4, 8]) })],
    ['ERR_SHAPE', /\[tokens, K\]/, () => ({ a: ones([1, 4, 8]) })],
    ['ERR_SHAPE', /\[experts, K, N\]/, () => ({ b: ones([8, 8]) })],
    ['ERR_SHAPE', /groupedGemm: cannot multiply/, () => ({ a: ones([4, 7]) })],
    ['ERR_SHAPE', /even number of columns/, () => ({ b: ones([3, 8, 7]), gated: true })],
  ])('%s: %s', (code, message, change) => {
    const { a = ones([4, 8]), b = experts(3), ...options } = change();
    expect(() => groupedGemm(a, b, { offsets: [1, 2, 4], ...options })).toThrow(coded(code, message));
  });
});
