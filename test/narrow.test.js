// Products of FP8, INT8, quantized and sparse operands: every schedule of every kernel, against the FP64 reference.
const {
  capture,
  explain,
  fromBits,
  gemm,
  groupedGemm,
  matrix,
  quantize,
  random,
  scope,
  sparsify,
  tune,
  withScales,
  zeros,
} = require('warpgemm');
const { checkCall } = require('../dist/lib/call');
const { runCall } = require('../dist/lib/gemm');
const { choiceName } = require('../dist/lib/plan/choice');
const { candidatesFor, planCandidate } = require('../dist/lib/plan/plan');
const { checkProblem } = require('../dist/lib/problem');
const { Program } = require('../dist/lib/program');
const { codedOperand, codedWeights } = require('./support/coded');
const { onEachDevice } = require('./support/devices');
const { coded } = require('./support/errors');
const { kernelsOfFormat } = require('./support/kernels');
const { filled, generate, integers, referenceGemm, referenceGrouped } = require('./support/reference');
const { activationTolerance, distinct, firstDifference, outputFor, put } = require('./support/views');

const [E4, E5] = ['f8e4m3', 'f8e5m2'];
const of = (dtype, block) => ({ dtype, block });

// The format in which kernels read them, then how `a` and the weights are stored.
const PAIRS = Object.entries({
  e4m3: ['fp8', of(E4), of(E4)],
  'e5m2 by e4m3, per tensor': ['fp8', of(E5, 'tensor'), of(E4, 'tensor')],
  'e4m3 by e5m2, per row': ['fp8', of(E4, 'row'), of(E5, 'row')],
  'e4m3 in blocks': ['fp8', of(E4, [1, 128]), of(E4, [128, 128])],
  'plain e5m2 by blocks of 1×256': ['fp8', of(E5), of(E5, [1, 256])],
  i8: ['int8', of('i8'), of('i8')],
  'i8 per row': ['int8', of('i8', 'row'), of('i8', [8, 1e6])],
  'i8 in blocks': ['int8Blocks', of('i8', [1, 128]), of('i8', [128, 128])],
  'bf16 by e4m3 weights in blocks': ['weights8', of('bf16'), of(E4, [128, 128])],
  'f16 by e4m3 weights per row': ['weights8', of('f16'), of(E4, 'row')],
  'f16 by e5m2 weights in groups of 32': ['weights8', of('f16'), of(E5, [1, 32])],
  'bf16 by i8 weights in groups of 64': ['weights8', of('bf16'), of('i8', [1, 64])],
  'bf16 by i4 weights in groups of 128': ['weights4', of('bf16'), of('i4', [1, 128])],
  'f16 by i4 weights in groups of 32': ['weights4', of('f16'), of('i4', [1, 32])],
  'i4 weights by f16': ['weights4', of('i4', [1, 64]), of('f16')],
  'bf16 by sparse weights': ['sparse', of('bf16'), { dtype: 'bf16', sparse: true }],
  'sparse weights by f16': ['sparse', { dtype: 'f16', sparse: true }, of('f16')],
}).map(([name, [format, a, b]]) => ({ name, format, a, b }));

const PROBLEMS = [
  { name: 'interior and tail tiles', mnk: [275, 296, 400], out: { pad: 'aligned' } },
  { name: 'few rows', mnk: [13, 200, 2144], out: { dtype: 'f32', pad: 'aligned' } },
  { name: 'misaligned', mnk: [67, 131, 138], placement: { lead: 1 }, out: { lead: 3 } },
  { name: 'stored across K', mnk: [24, 40, 130], placement: { transposed: true }, out: { transposed: true } },
  {
    name: 'stored across K in whole words',
    mnk: [272, 208, 400],
    placement: { transposed: true, pad: 'aligned' },
  },
  { name: 'one row and column', mnk: [1, 1, 2] },
  { name: 'more tiles than the device holds', mnk: [8, 24, 144], aBatch: [600], bBatch: [600] },
  { name: 'a batch against one b', mnk: [20, 40, 160], aBatch: [3] },
  {
    name: 'alpha, c, bias and ReLU',
    mnk: [70, 136, 288],
    options: { alpha: 0.5, beta: -2, activation: 'relu' },
  },
  {
    name: 'gated',
    mnk: [70, 512, 288],
    options: { gated: true, alpha: 1 / 64, beta: 1, activation: 'silu' },
    out: { dtype: 'f32' },
  },
];

function stage(pair, { mnk: [m, n, k], aBatch = [], bBatch = [], placement, options = {}, out }, device) {
  const a = codedOperand([...aBatch, m, k], 1, pair.a, device, placement);
  const b = codedWeights([...bBatch, n, k], 2, pair.b, device, placement);
  const addends = options.beta ? { c: integers([m, n], 3), bias: integers([n], 4) } : {};
  const expected = referenceGemm(a.array, b.array, { ...options, ...addends });
  const dtype = out?.dtype ?? (pair.name === 'i8' ? 'i32' : 'bf16');
  const tolerance = options.gated && activationTolerance('f32', dtype);
  const { view, check } = outputFor(expected, { device, tolerance, ...out, dtype });
  const placed = Object.entries(addends).map(([name, array]) => [name, put(array, 'f16', device)]);
  return {
    a: a.operand,
    b: b.operand,
    options: { ...options, ...Object.fromEntries(placed), out: view },
    check,
  };
}

function failuresOfSchedules({ a, b, options, check }) {
  const call = checkCall(a, b, options);
  const { device } = call.a.storage;
  const { problem } = checkProblem(call);
  const candidates =
    problem.format === 'dense' ? [] : candidatesFor(problem, device.target, device.target.kernels);
  return candidates.flatMap((candidate) => {
    const program = new Program(device, planCandidate(candidate, device.target, 'test'));
    runCall(program, call, call.out);
    program.release();
    const difference = check();
    return difference ? [`${choiceName(candidate.choice)}: ${difference}`] : [];
  });
}

onEachDevice('narrow', (device) => {
  describe.each(PAIRS)('$name', (pair) => {
    test.each(PROBLEMS)('$name', (problem) => {
      const staged = stage(pair, problem, device);
      gemm(staged.a, staged.b, staged.options);
      expect(staged.check()).toBeNull();
      const failures = failuresOfSchedules(staged);
      expect({ count: failures.length, first: failures.slice(0, 6) }).toEqual({ count: 0, first: [] });
    });

    test('is read as it is stored wherever there is a kernel for that', () => {
      const { a, b } = stage(pair, PROBLEMS[0], device);
      const able = kernelsOfFormat(device, pair.format, 'plain', pair.a.dtype);
      expect(able.includes(explain(a, b).kernel)).toBe(able.length > 0);
    });

    test.each([false, true])('as experts, gated: %s', (gated) => {
      const [tokens, k, n, offsets] = [90, 272, 256, [17, 17, 160, 161]];
      const [a, b] = [
        codedOperand([tokens, k], 1, pair.a, device),
        codedWeights([4, n, k], 2, pair.b, device),
      ];
      const rows = [...generate([170], 5, (next) => Math.floor(next() * tokens)).values];
      const bias = integers([4, n], 4);
      const isStored = !pair.a.sparse && pair.a.dtype !== 'i4';
      const forced = isStored
        ? kernelsOfFormat(device, pair.format, gated ? 'grouped gated' : 'grouped', pair.a.dtype)
        : [];
      for (const routing of [
        { offsets, rows },
        { offsets: [0, 1, 1, 1], rows: [57] },
        { offsets: [0, 33, 80, 85] },
      ]) {
        const expected = referenceGrouped(a.array, b.array, { ...routing, gated, bias });
        const { view: out, check } = outputFor(expected, { dtype: 'f32', device });
        for (const kernel of [undefined, ...forced]) {
          groupedGemm(a.operand, b.operand, {
            ...routing,
            gated,
            bias: put(bias, 'f32', device),
            out,
            kernel,
          });
          expect([kernel, check()]).toEqual([kernel, null]);
        }
      }
    });
  });

  test.each([
    ['blocks that do not fit a stage', of(E4, [3, 50]), of(E4, [5, 7])],
    ['two i4', of('i4', 'row'), of('i4', [1, 32])],
    ['groups of 20', of('bf16'), of('i8', [1, 20])],
    ['two sparse operands', { dtype: 'f16', sparse: true }, { dtype: 'f16', sparse: true }],
    ['sparse activations and quantized weights', { dtype: 'f16', sparse: true }, of('i4', [1, 32])],
  ])('%s are multiplied all the same', (_, a, b) => {
    for (const problem of [PROBLEMS[2], PROBLEMS[7]]) {
      const staged = stage({ a, b }, problem, device);
      gemm(staged.a, staged.b, staged.options);
      expect(staged.check()).toBeNull();
    }
  });

  test.each([of('i4', [32, 1]), of('i8', 'row'), of(E4, [128, 128]), { dtype: 'bf16', sparse: true }])(
    'weights stored [K, N] as %j',
    (how) => {
      const [a, b] = [integers([9, 200], 1), codedOperand([200, 70], 2, how, device)];
      const result = gemm(put(a, 'bf16', device), b.operand, { outDtype: 'f32' }).readSync();
      expect(firstDifference(result, referenceGemm(a, b.array).values)).toBeNull();
    },
  );

  test.each(PAIRS)('$name with a K of 0 gives the bias', (pair) => {
    const [a, b] = [codedOperand([3, 0], 1, pair.a, device), codedWeights([2, 0], 2, pair.b, device)];
    const result = gemm(a.operand, b.operand, { bias: matrix([5, 6], { device }) });
    expect([...result.readSync()]).toEqual([5, 6, 5, 6, 5, 6]);
  });

  // Each code on its own, times one.
  test.each([E4, E5, 'i8'].flatMap((dtype) => ['f16', 'bf16', dtype].map((other) => [dtype, other])))(
    'every value of %s meets %s unchanged',
    (dtype, other) => {
      const codes = fromBits(
        new Uint8Array(256).map((_, i) => i),
        { shape: [256, 1], dtype, device },
      );
      const weights = withScales(codes, matrix(1, { device }), { block: 'tensor' });
      const format = other !== dtype ? 'weights8' : dtype === 'i8' ? 'int8' : 'fp8';
      for (const kernel of [undefined, ...kernelsOfFormat(device, format, 'plain', other)]) {
        const result = gemm(matrix([[1]], { dtype: other, device }), weights.T, { outDtype: 'f32', kernel });
        expect([kernel, firstDifference(result.readSync(), codes.readSync())]).toEqual([kernel, null]);
      }
    },
  );

  test.each(['f16', 'bf16'])('every value of i4 meets %s unchanged', (dtype) => {
    const values = Array.from({ length: 16 }, (_, i) => i - 8);
    const bytes = Uint8Array.from({ length: 8 }, (_, i) => (values[2 * i] & 15) | (values[2 * i + 1] << 4));
    const weights = withScales(
      fromBits(bytes, { shape: [1, 8], dtype: 'u8', device }),
      matrix(1, { device }),
      { block: 'row' },
    );
    const identity = matrix(
      values.map((row) => values.map((col) => Number(row === col))),
      { dtype, device },
    );
    expect([...gemm(identity, weights.T).readSync()]).toEqual(values);
  });

  test.each([undefined, ...kernelsOfFormat(device, 'fp8', 'plain')])(
    'FP8 sums are promoted on %s',
    (kernel) => {
      const line = Array.from({ length: 8192 }, (_, i) => (i === 0 ? 256 : i < 128 ? 0 : 1));
      const x = matrix([line], { dtype: E4, device });
      expect([...gemm(x, x.T, { outDtype: 'f32', kernel }).readSync()]).toEqual([73600]);
    },
  );

  test.each([undefined, ...kernelsOfFormat(device, 'int8', 'plain')])(
    'the largest sums of i8 are exact on %s',
    (kernel) => {
      const k = 2 ** 17 - 1;
      const [a, b] = [filled([2, k], -128), filled([3, k], -128)];
      b.values.fill(127, k, 2 * k).fill(1, 3 * k - 1);
      a.values[2 * k - 1] = 1;
      const result = gemm(put(a, 'i8', device), put(b, 'i8', device).T, { kernel });
      const sum = (row, col) =>
        (k - 1) * -128 * b.values[col * k] + a.values[row * k + k - 1] * b.values[col * k + k - 1];
      expect([result.dtype, ...result.readSync()]).toEqual([
        'i32',
        ...[0, 1].flatMap((row) => [0, 1, 2].map((col) => sum(row, col))),
      ]);
    },
  );

  test('a K at which i32 could overflow is refused, unless the operands have scales', () => {
    const x = put(filled([1, 2 ** 18], -128), 'i8', device);
    expect(() => gemm(x, x.T)).toThrow(coded('ERR_SHAPE', /overflow/));
    const scaled = withScales(x, matrix(1, { device }), { block: 'tensor' });
    expect(distinct(gemm(scaled, scaled.T, { outDtype: 'f32' }))).toEqual([2 ** 32]);
  });

  test('an epilogue on i8 saturates', () => {
    const x = matrix([[100], [-100]], { dtype: 'i8', device });
    expect([...gemm(x, x.T, { alpha: 1e6 }).readSync()]).toEqual([
      2 ** 31 - 1,
      -(2 ** 31),
      -(2 ** 31),
      2 ** 31 - 1,
    ]);
  });

  test('results have the dtype that their operands imply', () => {
    const make = (dtype) => zeros([4, 4], { dtype, device });
    const q = (dtype) => quantize(make('f32'), { dtype, block: 'row' });
    const pairs = [
      [make(E4), make(E5)],
      [make('i8'), make('i8')],
      [q('i8'), make('i8')],
      [q(E4), q(E5).T],
      [make('f16'), q('i4').T],
      [q('i8'), make('bf16')],
      [make('f16'), sparsify(make('f16')).T],
    ];
    expect(pairs.map(([a, b]) => gemm(a, b).dtype)).toEqual([
      'bf16',
      'i32',
      'bf16',
      'bf16',
      'f16',
      'bf16',
      'f16',
    ]);
    for (const [a, b] of [
      [make('f32'), q('i8')],
      [make('bf16'), make(E4)],
      [q('i8'), q(E4)],
      [make('i8'), make(E4)],
      [q('i4'), make('u8')],
      [make('bf16'), sparsify(make('f16'))],
    ])
      expect(() => gemm(a, b)).toThrow(coded('ERR_DTYPE', /a is .* and b is/));
    expect(() => gemm(make(E4), make(E4), { outDtype: 'i32' })).toThrow(coded('ERR_DTYPE', /outDtype/));
    expect(() => gemm(make('f16'), q('i8'), { c: q('i8') })).toThrow(coded('ERR_ARGUMENT', /Matrix/));
  });

  test('out may overlap the scales', () => {
    const out = matrix([[2], [4]], { device });
    const a = withScales(
      matrix(
        [
          [1, 2],
          [3, 4],
        ],
        { dtype: 'i8', device },
      ),
      out,
      { block: 'row' },
    );
    gemm(a, matrix([[1], [1]], { dtype: 'i8', device }), { out });
    expect([...out.readSync()]).toEqual([6, 28]);
  });

  test('a graph quantizes and multiplies anew at each replay', () => {
    const x = zeros([5, 256], { dtype: 'bf16', device });
    const w = quantize(put(filled([3, 256], 7), 'bf16', device), { dtype: E4, block: [128, 128] });
    const graph = capture(() => gemm(quantize(x, { dtype: E4, block: [1, 128] }), w.T, { outDtype: 'f32' }));
    for (const value of [7, 28]) {
      x.write(filled([5, 256], value).values);
      graph.replay();
      expect(distinct(graph.result)).toEqual([value * 7 * 256]);
    }
  });

  test.each(PAIRS.filter(({ name }) => /blocks|128|by sparse/.test(name)))(
    '$name gives the same bits each time',
    ({ a, b }) => {
      const make = (rows, { dtype, block, sparse }) => {
        const values = random([rows, 2048], { dtype: block ? 'f32' : dtype, device, seed: rows });
        return sparse
          ? sparsify(values, { prune: true })
          : block
            ? quantize(values, { dtype, block })
            : values;
      };
      const [left, right] = [make(16, a), make(384, b).T];
      const run = () =>
        scope(() => Buffer.from(gemm(left, right, { outDtype: 'f32' }).readSync().buffer).toString('hex'));
      expect(new Set(Array.from({ length: device === 'cpu' ? 3 : 100 }, run)).size).toBe(1);
    },
  );

  test('tune() takes quantized operands', async () => {
    const { a, b, options, check } = stage(PAIRS[3], PROBLEMS[1], device);
    const { kernel } = await tune(a, b, options);
    expect(explain(a, b, options)).toMatchObject({ kernel, rule: 'tuned' });
    gemm(a, b, options);
    expect(check()).toBeNull();
  });
});
