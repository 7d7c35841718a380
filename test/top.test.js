// topK against a sort.
const fc = require('fast-check');
const { capture, matrix, random, take, topK, zeros } = require('warpgemm');
const { referenceTop } = require('./support/between');
const { onEachDevice } = require('./support/devices');
const { coded } = require('./support/errors');
const { generate, roundTo } = require('./support/reference');
const { embed, firstDifference, put } = require('./support/views');

const SPECIAL = [NaN, Infinity, -Infinity, 0, -0, 1];
const KINDS = {
  distinct: (next) => next() - 0.5,
  ties: (next) => Math.floor(next() * 5) - 2,
  special: (next) => SPECIAL[Math.floor(next() * 6)],
  hidden: () => -Infinity,
};

const upTo = (power) => fc.double({ min: 0, max: power, noNaN: true }).map((each) => Math.round(2 ** each));
const SIZES = {
  'a few rows': {
    outer: fc.constantFrom([], [3], [2, 2]),
    k: fc.oneof(upTo(10), fc.integer({ min: 1, max: 40 })),
    more: fc.oneof(upTo(12), fc.integer({ min: 1, max: 40_000 })),
  },
  'many short rows': {
    outer: fc.constantFrom([70], [3, 11]),
    k: fc.integer({ min: 1, max: 16 }),
    more: fc.oneof(...[16, 128, 1100].map((max) => fc.integer({ min: 1, max }))),
  },
};

function differenceOf({ values, indices }, m, k) {
  const expected = referenceTop(m, k);
  return (
    firstDifference(indices.readSync(), expected.indices) ??
    firstDifference(values.readSync(), expected.values)
  );
}

onEachDevice('topK', (device) => {
  test.each(Object.keys(SIZES))(
    'largest first, NaN before all, and ties to the lower index, on any view of %s',
    (size) => {
      const cases = fc.record({
        ...SIZES[size],
        dtype: fc.constantFrom('f16', 'bf16', 'f32', 'f64', 'i32'),
        kind: fc.constantFrom(...Object.keys(KINDS)),
        place: fc.constantFrom({}, { lead: 1 }, { pad: 'aligned' }, { transposed: true }),
      });
      const property = fc.property(cases, ({ outer, k, more, dtype, kind, place }) => {
        const m = generate([...outer, k + more - 1], k, (next) => roundTo(dtype, KINDS[kind](next)));
        expect(differenceOf(topK(embed(m, { dtype, device, ...place }).view, k), m, k)).toBeNull();
      });
      fc.assert(property, { seed: 6, numRuns: 150 });
    },
  );

  test.each([1, 10, 1024])('%d of rows that rise, fall or are flat', (k) => {
    const width = 150_001;
    const values = Float64Array.from(
      { length: 3 * width },
      (_, i) => (i % width) * (Math.floor(i / width) - 1),
    );
    const m = { shape: [3, width], values };
    expect(differenceOf(topK(put(m, 'f32', device), k), m, k)).toBeNull();
  });

  test('1024 of a row of 100 million', () => {
    const row = zeros([1e8], { dtype: 'f16', device });
    const column = row.reshape([1000, 1e5]).slice(1, -1);
    column.write(Float32Array.from({ length: 1000 }, (_, i) => i + 1));
    const best = Array.from({ length: 1024 }, (_, i) => (i < 1000 ? (1000 - i) * 1e5 - 1 : i - 1000));
    expect([...topK(row, 1024).indices.readSync()]).toEqual(best);
  });

  test('writes to `out`, and can be captured', () => {
    const m = random([2, 30_000], { device });
    const out = { values: zeros([3, 2], { device }).T, indices: zeros([2, 3], { dtype: 'i32', device }) };
    const graph = capture(() => topK(m, 3, { out }));
    m.write(random(m.shape, { device }));
    graph.replay();
    expect(graph.result.values).toBe(out.values);
    expect(differenceOf(out, { shape: m.shape, values: m.readSync() }, 3)).toBeNull();
  });

  test('an error in the operand reaches both results', async () => {
    const bad = take(zeros([2, 5], { device }), matrix([9], { dtype: 'i32', device }));
    for (const part of Object.values(topK(bad, 2)))
      await expect(part.read()).rejects.toEqual(coded('ERR_INDEX'));
  });

  test('k runs from 0 to 1024, and to the length of a row', () => {
    expect(topK(zeros([2, 5], { device }), 0).indices.shape).toEqual([2, 0]);
    for (const [width, k] of [
      [5, 6],
      [2000, 1025],
      [5, 1.5],
      [5, -1],
    ])
      expect(() => topK(zeros([width], { device }), k)).toThrow(coded('ERR_ARGUMENT', /k: expected/));
  });
});
