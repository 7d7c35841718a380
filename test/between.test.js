// Elementwise and row operations against FP64.
const fc = require('fast-check');
const {
  add,
  capture,
  gemm,
  layerNorm,
  matrix,
  multiply,
  random,
  rmsNorm,
  softmax,
  sum,
  take,
  zeros,
} = require('warpgemm');
const { referenceNorm, referenceSoftmax, referenceSum, spread } = require('./support/between');
const { onEachDevice } = require('./support/devices');
const { coded } = require('./support/errors');
const { generate, integers, reals, sizeOf } = require('./support/reference');
const {
  activationTolerance,
  distinct,
  embed,
  firstDifference,
  outputFor,
  put,
  ROUNDOFF,
} = require('./support/views');

const placement = fc.constantFrom(
  {},
  {},
  { pad: 'aligned' },
  { lead: 1 },
  { pad: 1 },
  { step: 2 },
  { transposed: true },
);
const width = fc.double({ min: 0, max: 11, noNaN: true }).map((power) => Math.round(2 ** power));
const shapes = fc
  .tuple(
    fc.array(fc.constantFrom(1, 2, 3, 37), { maxLength: 3 }),
    fc.oneof(
      width,
      width.map((each) => 4 * each),
    ),
  )
  .map(([outer, last]) => [...outer, last])
  .filter((shape) => sizeOf(shape) < 100_000);
const cases = (dtypes, more) =>
  fc.record({
    shape: shapes,
    dtype: fc.constantFrom(...dtypes),
    places: fc.tuple(placement, placement, placement),
    ones: fc.array(fc.boolean(), { minLength: 4, maxLength: 4 }),
    ...more,
  });
const thinned = (shape, ones) => shape.map((extent, axis) => (ones[axis] ? 1 : extent));
const FLOATS = ['f16', 'bf16', 'f32', 'f64'];
const forAll = (arbitrary, check) => fc.assert(fc.property(arbitrary, check), { seed: 5, numRuns: 150 });
// Several chunks to a tile, and several tiles to a row.
const LONG = [
  [3, 20_001],
  [2, 300_000],
  [300, 17_000],
];

onEachDevice('between products', (device) => {
  const on = (values, dtype = 'f32') => matrix(values, { dtype, device });
  const viewOf = (array, dtype, place) => embed(array, { dtype, device, ...place }).view;

  test('add and multiply broadcast, on any views', () => {
    forAll(
      cases([...FLOATS, 'f8e4m3', 'i32'], { times: fc.boolean(), first: fc.boolean() }),
      ({ shape, dtype, places, ones, times, first }) => {
        const pair = [integers(shape, 1), integers(thinned(shape, ones), 2)];
        const [a, b] = first ? pair : pair.reverse();
        const others = spread(b, shape);
        const values = spread(a, shape).map((x, i) => (times ? x * others[i] : x + others[i]));
        const { view: out, check } = outputFor(
          { shape, values },
          { dtype: dtype === 'i32' ? 'f32' : dtype, device, ...places[2] },
        );
        (times ? multiply : add)(viewOf(a, dtype, places[0]), viewOf(b, dtype, places[1]), { out });
        expect(check()).toBeNull();
      },
    );
  });

  test('they take a number, keep integers exact, and may write over their inputs', async () => {
    expect(await multiply(on([[1, 2]]), 0.5).toArray()).toEqual([[0.5, 1]]);
    expect(await add(on(2 ** 30 + 1, 'i32'), 2).toArray()).toBe(2 ** 30 + 3);
    const m = on([
      [1, 2],
      [3, 4],
    ]);
    expect(await add(m, m.T, { out: m }).toArray()).toEqual([
      [2, 5],
      [5, 8],
    ]);
    expect(await multiply(m, m.slice(0, 0, 1), { out: m }).toArray()).toEqual([
      [4, 25],
      [10, 40],
    ]);
  });

  test('sum, along any axis of any view', () => {
    forAll(cases([...FLOATS, 'i8'], { pick: fc.nat() }), ({ shape, dtype, places, pick }) => {
      const [m, axis] = [integers(shape, 3), pick % shape.length];
      const { view: out, check } = outputFor(referenceSum(m, axis), {
        dtype: 'f32',
        device,
        ...places[1],
        step: 1,
      });
      sum(viewOf(m, dtype, places[0]), axis, { out });
      expect(check()).toBeNull();
    });
  });

  test.each([...LONG, [70_000, 40], [200_000, 3]])('sum of %d × %d', (...shape) => {
    const m = integers(shape, 4);
    for (const axis of [0, 1])
      expect(
        firstDifference(
          sum(put(m, 'f16', device), axis, { outDtype: 'f32' }).readSync(),
          referenceSum(m, axis).values,
        ),
      ).toBeNull();
  });

  test('a long sum keeps its small terms, and an empty one is zero', () => {
    const [total] = sum(add(zeros([2 ** 25], { device }), 0.1), 0).readSync();
    expect(Math.abs(total / (Math.fround(0.1) * 2 ** 25) - 1)).toBeLessThan(2e-5);
    expect(distinct(sum(zeros([3, 0], { device }), 1))).toEqual([0]);
    expect(sum(on([100, 100], 'i8'), 0).readSync()).toEqual(Int32Array.of(200));
  });

  // One rounding to the output, after exponentials whose arguments reach 16 and a sum.
  const softmaxTolerance = (dtype) => (wanted) =>
    (ROUNDOFF[dtype] + 64 * ROUNDOFF[dtype === 'f64' ? dtype : 'f32']) * wanted +
    (dtype === 'f16' ? 2 ** -25 : 0);

  test('softmax, with any mask, on any views', () => {
    const more = { causal: fc.boolean(), kind: fc.constantFrom(undefined, 'bool', 'u8', 'f16', 'f64') };
    forAll(cases(FLOATS, more), ({ shape, dtype, places, ones, causal, kind }) => {
      const [m, bytes] = [reals(shape, 5, dtype), kind === 'bool' || kind === 'u8'];
      const terms =
        kind &&
        generate(thinned(shape, ones), 6, (next) =>
          next() < 0.4 ? -Infinity : bytes ? 0 : Math.floor(next() * 4),
        );
      const stored = bytes ? { ...terms, values: terms.values.map((term) => Number(term === 0)) } : terms;
      const expected = referenceSoftmax(m, { scale: 4, causal, mask: terms });
      const { view: out, check } = outputFor(expected, {
        dtype,
        device,
        tolerance: softmaxTolerance(dtype),
        ...places[2],
      });
      softmax(viewOf(m, dtype, places[0]), {
        scale: 4,
        causal,
        mask: kind && viewOf(stored, kind, places[1]),
        out,
      });
      expect(check()).toBeNull();
    });
  });

  test('softmax of hidden, infinite and NaN values', async () => {
    const m = on([
      [NaN, 5, 5],
      [NaN, 1, 2],
      [1, 2, 3],
      [Infinity, 1, 2],
      [-Infinity, -Infinity, -Infinity],
      [3e38, -3e38, -Infinity],
    ]);
    const keep = [
      [0, 1, 1],
      [1, 1, 1],
      [0, 0, 0],
      [1, 1, 1],
      [1, 1, 1],
      [1, 1, 1],
    ];
    const expected = [
      [0, 0.5, 0.5],
      [NaN, NaN, NaN],
      [0, 0, 0],
      [NaN, NaN, NaN],
      [0, 0, 0],
      [1, 0, 0],
    ];
    expect(await softmax(m, { mask: on(keep, 'bool') }).toArray()).toEqual(expected);
    expect(await softmax(m, { mask: on(keep.map((row) => row.map(Math.log))) }).toArray()).toEqual(expected);
    expect(
      await softmax(
        on([
          [7, NaN],
          [1, NaN],
          [2, 2],
        ]),
        { causal: true },
      ).toArray(),
    ).toEqual([
      [0, 0],
      [1, 0],
      [0.5, 0.5],
    ]);
  });

  test('layerNorm and rmsNorm, on any views', () => {
    forAll(
      cases(FLOATS, { centres: fc.boolean(), termType: fc.constantFrom(...FLOATS) }),
      ({ shape, dtype, places, ones, centres, termType }) => {
        const m = reals(shape, 7, dtype);
        const terms = {
          weight: ones[0] ? reals(shape.slice(-1), 8, 'bf16') : undefined,
          bias: centres && ones[1] ? integers(shape.slice(-1), 9) : undefined,
        };
        const expected = referenceNorm(m, centres, { ...terms, eps: 0.25 });
        const { view: out, check } = outputFor(expected, {
          dtype,
          device,
          tolerance: activationTolerance(dtype, dtype),
          ...places[2],
        });
        const given = Object.entries(terms).flatMap(([name, term]) =>
          term ? [[name, viewOf(term, termType === 'f16' ? 'f32' : termType, places[1])]] : [],
        );
        (centres ? layerNorm : rmsNorm)(viewOf(m, dtype, places[0]), {
          ...Object.fromEntries(given),
          eps: 0.25,
          out,
        });
        expect(check()).toBeNull();
      },
    );
  });

  test('layerNorm loses nothing to a large mean, and NaN stays in its row', async () => {
    const m = on([
      Array.from({ length: 4096 }, (_, i) => 8192 + (i % 2 ? 1 : -1)),
      Array(4096).fill(3),
      Array(4096).fill(0).with(9, NaN),
    ]);
    const [first, flat, bad] = await layerNorm(m, { eps: 2 ** -30 }).toArray();
    expect(
      firstDifference(
        first,
        first.map((_, i) => (i % 2 ? 1 : -1)),
        () => 1e-6,
      ),
    ).toBeNull();
    expect([[...new Set(flat)], [...new Set(bad)]]).toEqual([[0], [NaN]]);
  });

  test.each(LONG)('row operations in place on %d × %d, the same on every run', (...shape) => {
    const m = reals(shape, 10, 'f32');
    for (const [run, expected, tolerance] of [
      [
        (x) => softmax(x, { causal: true, out: x }),
        referenceSoftmax(m, { causal: true }),
        softmaxTolerance('f32'),
      ],
      [(x) => layerNorm(x, { out: x }), referenceNorm(m, true), activationTolerance('f32', 'f32')],
    ]) {
      const [first, second] = [0, 1].map(() => run(put(m, 'f32', device)).readSync());
      expect(firstDifference(first, expected.values, tolerance)).toBeNull();
      expect(firstDifference(second, first)).toBeNull();
    }
  });

  // Teams of every size, and the widths at which a row stops fitting one.
  describe.each(['f16', 'bf16', 'f32'])('dense rows of %s', (dtype) => {
    test.each([8, 24, 64, 100, 768, 1032, 4096, 8192, 8200, 16384, 16392])('of width %d', (width) => {
      const shape = [width > 1000 ? 3 : 67, width];
      const [m, whole, row] = [reals(shape, 12, dtype), integers(shape, 13), integers([width], 14)];
      const shown = { ...row, values: row.values.map((x) => Number(x >= 0)) };
      const hiding = { ...row, values: shown.values.map(Math.log) };
      const [x, n, r] = [m, whole, row].map((each) => put(each, dtype, device));
      const matches = (result, expected, tolerance) =>
        expect(firstDifference(result.readSync(), expected.values, tolerance)).toBeNull();

      const factors = spread(row, shape);
      matches(add(n, r), { values: whole.values.map((value, i) => value + factors[i]) });
      matches(sum(n, 1, { outDtype: 'f32' }), referenceSum(whole, 1));
      for (const mask of [put(shown, 'bool', device), put(hiding, 'f32', device)])
        matches(
          softmax(x, { causal: true, mask }),
          referenceSoftmax(m, { causal: true, mask: hiding }),
          softmaxTolerance(dtype),
        );
      const weight = reals([width], 15, dtype);
      for (const outDtype of ['bf16', 'f32'])
        matches(
          layerNorm(x, { weight: put(weight, dtype, device), bias: put(row, 'f32', device), outDtype }),
          referenceNorm(m, true, { weight, bias: row }),
          activationTolerance(dtype, outDtype),
        );
    });
  });

  test('take copies rows of any dtype, from and to any views', () => {
    forAll(
      cases(['f16', 'f32', 'f64', 'f8e4m3'], { picks: fc.array(fc.nat(), { maxLength: 9 }) }),
      ({ shape, dtype, places, picks, ones }) => {
        const [m, rows, length] = [
          integers(shape, 11),
          picks.map((pick) => pick % shape[0]),
          sizeOf(shape.slice(1)),
        ];
        const values = Float64Array.from(
          { length: rows.length * length },
          (_, i) => m.values[rows[Math.floor(i / length)] * length + (i % length)],
        );
        const { view: out, check } = outputFor(
          { shape: [rows.length, ...shape.slice(1)], values },
          { dtype, device, ...places[1] },
        );
        take(viewOf(m, dtype, places[0]), ones[0] ? rows : on(rows, 'i32'), { out });
        expect(check()).toBeNull();
      },
    );
  });

  test('take keeps bits, and the shape of its indices', async () => {
    expect(
      await take(on([-0, NaN, 5]), [
        [2, 0],
        [1, 1],
      ]).toArray(),
    ).toEqual([
      [5, -0],
      [NaN, NaN],
    ]);
    expect(
      await take(
        on(
          [
            [1, 2],
            [2 ** 30 + 1, 4],
          ],
          'i32',
        ),
        1,
      ).toArray(),
    ).toEqual([2 ** 30 + 1, 4]);
  });

  test.each([3, -1, 2 ** 30])(
    'index %d of 3 throws on the host, and on the device sticks to what follows from it',
    async (index) => {
      const m = on([[1], [2], [3]]);
      expect(() => take(m, [0, index])).toThrow(coded('ERR_INDEX', /element 1 of indices/));
      const bad = take(m, on([0, index], 'i32'));
      for (const later of [bad, softmax(bad), sum(bad, 0), add(m, bad.slice(0, 1)), gemm(bad, m.T)])
        await expect(later.read()).rejects.toEqual(coded('ERR_INDEX', /take/));
      expect(await take(m, on([2], 'i32')).toArray()).toEqual([[3]]);
    },
  );

  test('all can be captured, and replay on new values', () => {
    const [table, rows] = [random([50, 40_000], { device }), on([1, 2], 'i32')];
    const run = () => sum(softmax(rmsNorm(multiply(add(layerNorm(take(table, rows)), 1), 2))), 0);
    const graph = capture(run);
    rows.write([7, 49]);
    graph.replay();
    expect(firstDifference(graph.result.readSync(), run().readSync())).toBeNull();
  });

  test('empty operands give empty results', () => {
    for (const shape of [
      [0, 3],
      [3, 0],
    ]) {
      const m = zeros(shape, { device });
      for (const result of [add(m, m), softmax(m), layerNorm(m)]) expect(result.shape).toEqual(shape);
    }
  });

  test.each([
    [(m) => add(m, m.T), coded('ERR_SHAPE', /do not broadcast/)],
    [(m) => add(m, m.to({ dtype: 'f16' })), coded('ERR_DTYPE', /like a/)],
    [(m) => add(m, m, { out: m.T }), coded('ERR_SHAPE', /out/)],
    [(m) => sum(m, 2), coded('ERR_SHAPE', /axis/)],
    [(m) => softmax(m, { mask: m.T }), coded('ERR_SHAPE', /mask/)],
    [(m) => softmax(m, { scale: NaN }), coded('ERR_OPTION', /scale/)],
    [(m) => softmax(m.to({ dtype: 'i32' })), coded('ERR_DTYPE')],
    [(m) => rmsNorm(m, { bias: m }), coded('ERR_OPTION', /bias/)],
    [(m) => layerNorm(m, { eps: -1 }), coded('ERR_OPTION', /eps/)],
    [(m) => take(m, m), coded('ERR_DTYPE', /i32/)],
  ])('refuses %s', (call, error) => {
    expect(() => call(zeros([2, 3], { device }))).toThrow(error);
  });
});
