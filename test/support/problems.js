// The problems that every kernel must get right. Sizes straddle every tile and stage in the catalogue.
const { integers, referenceGemm } = require('./reference');
const { activationTolerance, embed, outputFor } = require('./views');

const aligned = { pad: 'aligned' };
const layouts = [false, true].flatMap((a) => [false, true].map((b) => [a, b]));

const PROBLEMS = [
  ...layouts.flatMap(([aT, bT]) => {
    const name = `${aT ? 't' : 'n'}${bT ? 't' : 'n'}`;
    const both = (how) => ({ a: { transposed: aT, ...how }, b: { transposed: bT, ...how } });
    return [
      { name: `interior and tail tiles, ${name}`, mnk: [275, 296, 395], ...both(aligned), out: aligned },
      { name: `misaligned, ${name}`, mnk: [67, 131, 75], ...both({ lead: 1 }), out: { lead: 3 } },
      { name: `few rows, ${name}`, mnk: [13, 200, 1100], ...both(aligned), out: aligned },
    ];
  }),
  { name: 'aligned rows of odd length', mnk: [131, 259, 70], a: aligned, b: aligned, out: aligned },
  { name: 'one element', mnk: [1, 1, 1] },
  { name: 'K below the tile depth', mnk: [128, 128, 8] },
  { name: 'few columns and long K', mnk: [40, 5, 9001], a: aligned, b: { transposed: true, ...aligned } },
  {
    name: 'no contiguous axis',
    mnk: [37, 41, 43],
    a: { step: 2 },
    b: { step: 3, transposed: true },
    out: { step: 2 },
  },
  { name: 'column-major output', mnk: [152, 203, 64], out: { transposed: true, ...aligned } },
  { name: 'misaligned column-major output', mnk: [67, 72, 64], out: { transposed: true } },
  { name: 'only a misaligned', mnk: [70, 72, 197], b: aligned },
  { name: 'only b misaligned', mnk: [70, 73, 200], a: aligned },
  { name: 'f32 output', mnk: [140, 264, 64], out: { dtype: 'f32', ...aligned } },
  { name: 'misaligned f32 output', mnk: [70, 131, 64], out: { dtype: 'f32', lead: 1 } },
  { name: 'more tiles than the device holds', mnk: [24, 72, 72], aBatch: [700], bBatch: [700] },
  { name: 'tiny matrices', mnk: [4, 4, 4], aBatch: [5000], bBatch: [5000], b: { transposed: true } },
  { name: 'broadcast batches', mnk: [33, 40, 48], aBatch: [3, 1, 2], bBatch: [4, 2] },
  {
    name: 'attention heads in place',
    mnk: [70, 70, 32],
    aBatch: [2, 3],
    bBatch: [2, 3],
    a: { order: [0, 2, 1, 3] },
    b: { order: [0, 3, 1, 2] },
  },
  {
    name: 'alpha, c and bias',
    mnk: [140, 270, 600],
    a: aligned,
    b: aligned,
    out: aligned,
    options: { alpha: 0.5, beta: -2 },
    c: { lead: 1 },
    bias: { dtype: 'f32', lead: 1 },
  },
  ...['relu', 'gelu', 'geluTanh', 'silu'].map((activation) => ({
    name: activation,
    mnk: [20, 72, 264],
    options: { alpha: 1 / 32, activation },
    bias: {},
  })),
];

// Uploads a problem. Returns gemm()'s arguments, and a function that checks the output.
function stage({ mnk: [m, n, k], aBatch = [], bBatch = [], ...problem }, dtype, device, gated) {
  if (gated) [n, problem.options] = [2 * n, { ...problem.options, gated }];
  const arrays = { a: integers([...aBatch, m, k], 1), b: integers([...bBatch, k, n], 2) };
  if (problem.c) arrays.c = integers([m, n], 3);
  if (problem.bias) arrays.bias = integers([n], 4);
  const place = ([name, array]) => [name, embed(array, { dtype, device, ...problem[name] }).view];
  const { a, b, ...addends } = Object.fromEntries(Object.entries(arrays).map(place));
  const expected = referenceGemm(arrays.a, arrays.b, { ...problem.options, c: arrays.c, bias: arrays.bias });
  const tolerance = problem.options?.activation && activationTolerance(dtype, dtype);
  const { view: out, check } = outputFor(expected, { dtype, device, tolerance, ...problem.out });
  return { name: problem.name, a, b, options: { ...problem.options, ...addends, out }, check };
}

module.exports = { PROBLEMS, stage };
