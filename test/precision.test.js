// What each precision of f32 promises, on every kernel that offers it and in both major orders.
const { gemm, scope } = require('warpgemm');
const { onEachDevice } = require('./support/devices');
const { kernelsFor } = require('./support/kernels');
const { absolute, generate, referenceGemm, roundTo } = require('./support/reference');
const { embed, firstDifference } = require('./support/views');

const FLT_MAX = 2 ** 128 - 2 ** 104;
const [M, N, K] = [72, 40, 136];

const draw = (shape, seed, value) => generate(shape, seed, (next) => Math.fround(value(next)));
const signed = (next) => 2 * next() - 1;
// Full significands, times a power of two from `least` to `most`.
const spread = (least, most) => (next) =>
  Math.sign(signed(next)) * (1 + next()) * 2 ** Math.floor(least + next() * (most - least + 1));
const identity = (size) => ({
  shape: [size, size],
  values: new Float64Array(size * size).map((_, i) => Number(i % (size + 1) === 0)),
});
const edited = ({ shape, values }, change) => ({
  shape,
  values: values.map((value, i) => Math.fround(change(value, Math.floor(i / shape[1]), i % shape[1]))),
});
const placed = (array, cells) => edited(array, (value, row, col) => cells[`${row},${col}`] ?? value);

function product(title, a, b) {
  const [sums, magnitudes] = [referenceGemm(a, b).values, referenceGemm(absolute(a), absolute(b)).values];
  return { title, a, b, sums, magnitudes };
}

const [plainA, plainB] = [draw([M, K], 1, signed), draw([K, N], 2, signed)];

const UNCHANGED = {
  'ordinary values': plainA,
  'values just under a power of two': edited(plainA, (_, row, col) => 2 ** (row - 30) * (1 - col * 2 ** -24)),
  'subnormal and tiny values': draw([M, K], 3, spread(-149, -100)),
  'small and large values in one row': draw([M, K], 4, spread(-149, 70)),
  'every exponent': placed(draw([M, K], 5, spread(-149, 126)), { '0,0': FLT_MAX, '70,9': -FLT_MAX }),
};

const FINITE = [
  product('K of 1', draw([M, 1], 6, spread(0, 0)), draw([1, N], 7, spread(0, 0))),
  product('K of 3', draw([M, 3], 8, spread(-2, 0)), draw([3, N], 9, spread(-2, 0))),
  product(
    'cancellation',
    edited(plainA, (value, row, col) => (col % 2 ? -1e4 : 1e4) + value),
    edited(plainB, (_, row, col) => 1 + (row >> 1) / (col + 3)),
  ),
  product(
    '1e-38 to 1e38 in each row',
    draw([M, K], 10, spread(-126, 125)),
    draw([K, N], 11, spread(-20, -9)),
  ),
  product(
    'subnormals times large values',
    draw([M, K], 12, spread(-149, -127)),
    draw([K, N], 13, spread(40, 60)),
  ),
  product(
    'large values times subnormals',
    draw([M, K], 14, spread(40, 60)),
    draw([K, N], 15, spread(-149, -127)),
  ),
  product(
    'results that are subnormal',
    draw([M, K], 16, spread(-75, -70)),
    draw([K, N], 17, spread(-75, -70)),
  ),
  product('results near the largest', draw([M, K], 18, spread(55, 58)), draw([K, N], 19, spread(55, 58))),
  product(
    'sums that only just overflow once lifted',
    draw([M, K], 18, spread(38, 39)),
    draw([K, N], 19, spread(38, 39)),
  ),
  product('FLT_MAX', placed(plainA, { '5,7': FLT_MAX }), placed(plainB, { '100,3': -FLT_MAX })),
  product(
    'rows and columns of unlike sizes',
    edited(plainA, (value, row) => value * 2 ** (row - 50)),
    edited(plainB, (value, _, col) => value * 4 ** (20 - col)),
  ),
  product(
    'columns that grow along K',
    plainA,
    edited(plainB, (value, row, col) => value * 2 ** ((row * (col % 5)) / 16)),
  ),
];

const SPECIAL = product(
  'infinities and NaN',
  placed(plainA, {
    '1,2': Infinity,
    '20,135': -Infinity,
    '40,50': NaN,
    '60,0': Infinity,
    '60,99': Infinity,
    '30,8': 1e38,
  }),
  placed(plainB, { '2,4': 0, '77,33': Infinity, '8,6': 1e38, '3,39': NaN }),
);

const POSITIVE = product(
  'positive',
  draw([16, 32768], 20, (next) => next()),
  draw([32768, 16], 21, (next) => next()),
);

const UNDERFLOW = 2 ** -149;

function largestAlong({ shape: [, cols], values }, axis) {
  const largest = [];
  values.forEach((value, i) => {
    const line = axis ? Math.floor(i / cols) : i % cols;
    largest[line] = Math.max(largest[line] ?? 0, Math.abs(value));
  });
  return largest;
}

const BOUNDS = {
  full:
    ({
      a: {
        shape: [, k],
      },
      magnitudes,
    }) =>
    (_, i) =>
      (k + 2) * 2 ** -23 * magnitudes[i] + k * UNDERFLOW,
  // Each of the K terms keeps 21 bits of the largest that it could be.
  fast: ({ a, b }) => {
    const [rows, cols] = [largestAlong(a, 1), largestAlong(b, 0)];
    return (_, i) =>
      a.shape[1] * (2 ** -21 * rows[Math.floor(i / cols.length)] * cols[i % cols.length] + UNDERFLOW);
  },
};

onEachDevice('precision', (device) => {
  // The first difference in each layout.
  const faults = ({ title, a, b }, options, expected, tolerance) =>
    [false, true].flatMap((transposed) => {
      const place = (array, turned) =>
        embed(array, { dtype: 'f32', device, transposed: turned, pad: 'aligned' }).view;
      const result = scope(() => gemm(place(a, transposed), place(b, !transposed), options).readSync());
      const difference = firstDifference(result, expected, tolerance);
      return difference ? [`${title}, ${transposed ? 'tn' : 'nt'}: ${difference}`] : [];
    });
  const choices = (precision) => [undefined, ...kernelsFor(device, 'f32', precision)];

  test.each(choices('full'))('full, on %s, leaves a·I and I·a unchanged', (kernel) => {
    const failures = Object.entries(UNCHANGED).flatMap(([title, a]) => [
      ...faults({ title, a, b: identity(K) }, { kernel }, a.values),
      ...faults({ title, a: identity(M), b: a }, { kernel }, a.values),
    ]);
    expect(failures).toEqual([]);
  });

  describe.each(['full', 'fast'])('%s', (precision) => {
    test.each(choices(precision))('on %s, stays within its bound', (kernel) => {
      const options = { kernel, precision };
      const failures = FINITE.flatMap((each) =>
        faults(each, options, each.sums.map(Math.fround), BOUNDS[precision](each)),
      );
      const relative = (wanted, i) => (Number.isFinite(wanted) ? 2 ** -16 * SPECIAL.magnitudes[i] : 0);
      failures.push(...faults(SPECIAL, options, SPECIAL.sums.map(Math.fround), relative));
      // Tensor Cores that kept the whole sum would be 1.6e-4 short.
      failures.push(...faults(POSITIVE, options, POSITIVE.sums, (wanted) => 1e-5 * wanted));
      expect(failures).toEqual([]);
    });
  });

  test.each(choices('tf32'))('tf32, on %s, rounds both operands to nearest even', (kernel) => {
    const a = placed(plainA, { '0,0': 1 + 3 * 2 ** -12, '0,1': 1 + 2 ** -11, '0,2': 1 + 3 * 2 ** -11 });
    const rounded = a.values.map((value) => roundTo('tf32', value));
    expect([...rounded.slice(0, 3)]).toEqual([1 + 2 ** -10, 1, 1 + 2 ** -9]);
    const options = { kernel, precision: 'tf32' };
    expect([
      ...faults({ title: 'a', a, b: identity(K) }, options, rounded),
      ...faults({ title: 'b', a: identity(M), b: a }, options, rounded),
    ]).toEqual([]);
  });
});
