// Seeded property tests over shapes, views and options, with default dispatch.
const fc = require('fast-check');
const { gemm, scope } = require('warpgemm');
const { onEachDevice } = require('./support/devices');
const { ACTIVATIONS, integers, referenceGemm, roundTo } = require('./support/reference');
const { activationTolerance, embed, firstDifference, outputFor } = require('./support/views');

const FLOATS = ['f64', 'f32', 'f16', 'bf16', 'f8e4m3', 'f8e5m2'];
const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const axes = (shape) => shape.map((_, axis) => axis);

function placement(shape, dtype) {
  return fc.record({
    dtype,
    order: fc.oneof(fc.constant(axes(shape)), fc.shuffledSubarray(axes(shape), { minLength: shape.length })),
    pad: fc.constantFrom(0, 0, 1, 5, 'aligned'),
    lead: fc.constantFrom(0, 0, 1, 4, 16),
    step: fc.constantFrom(1, 1, 1, 2),
  });
}

// Some axes set to 1 and some leading ones dropped.
function narrowed(shape) {
  return fc
    .tuple(fc.nat(shape.length), fc.array(fc.nat(3), { minLength: shape.length, maxLength: shape.length }))
    .map(([dropped, dice]) =>
      shape.map((extent, axis) => (dice[axis] === 0 ? 1 : extent)).slice(dropped % 2 ? dropped : 0),
    );
}

function calls(extent, batch) {
  const shapes = batch.chain((full) =>
    fc
      .tuple(narrowed(full), narrowed(full), extent, extent, extent, fc.nat(9), fc.nat(4))
      .map(([aBatch, bBatch, m, n, k, die, gate]) => ({
        gated: gate === 0 && die !== 1 && die !== 2,
        a: integers(die < 1 || die === 2 ? [k] : [...aBatch, m, k], m),
        b: integers(die === 1 || die === 2 ? [k] : [...bBatch, k, gate === 0 ? 2 * n : n], n),
      })),
  );
  return fc.tuple(shapes, fc.constantFrom('f64', 'f32', 'f16', 'bf16')).chain(([{ a, b, gated }, dtype]) => {
    const { shape } = referenceGemm(a, b);
    const anyFloat = fc.oneof(fc.constant(dtype), fc.constantFrom(...FLOATS));
    const addend = (own, seed) => placement(own, anyFloat).map((how) => ({ own, seed, how }));
    return fc.record({
      dtype: fc.constant(dtype),
      a: placement(a.shape, fc.constant(dtype)).map((how) => ({ own: a.shape, seed: 1, how })),
      b: placement(b.shape, fc.constant(dtype)).map((how) => ({ own: b.shape, seed: 2, how })),
      c: optional(narrowed(shape).chain((own) => addend(own, 3))),
      bias: optional(addend([b.shape.length > 1 ? b.shape.at(-1) : 1], 4)),
      out: placement(gated ? shape.with(-1, shape.at(-1) / 2) : shape, anyFloat),
      fresh: fc.boolean(),
      gated: fc.constant(gated),
      alpha: fc.constantFrom(undefined, 0, -1, 0.125),
      beta: fc.constantFrom(undefined, 0, 0.5),
      activation: optional(fc.constantFrom(...Object.keys(ACTIVATIONS))),
    });
  });
}

function checkCall({ dtype, out, fresh, alpha, beta, activation, gated, ...inputs }, device) {
  const [arrays, views] = [{}, {}];
  for (const [name, input] of Object.entries(inputs).filter(([, given]) => given)) {
    arrays[name] = integers(input.own, input.seed);
    views[name] = embed(arrays[name], { ...input.how, device }).view;
  }
  const scalars = { alpha, beta: views.c && beta, activation, gated };
  const expected = referenceGemm(arrays.a, arrays.b, { ...scalars, c: arrays.c, bias: arrays.bias });
  // Beyond these, results saturate or overflow.
  const largest = { f8e4m3: 448, f8e5m2: 57344, f16: 65520 }[out.dtype] ?? Infinity;
  expected.values = expected.values.map((value) =>
    Math.abs(value) < largest ? value : roundTo(out.dtype, value),
  );
  const tolerance = activation && activationTolerance(dtype, out.dtype);
  const options = { ...scalars, c: views.c, bias: views.bias };
  if (fresh) {
    const result = gemm(views.a, views.b, { ...options, outDtype: out.dtype });
    const wanted = tolerance ? expected.values : expected.values.map((value) => roundTo(out.dtype, value));
    expect([result.shape, result.dtype]).toEqual([expected.shape, out.dtype]);
    expect(
      firstDifference(
        result.readSync(),
        wanted,
        tolerance && ((value, i) => tolerance(value, i, expected.gains?.[i])),
      ),
    ).toBeNull();
  } else {
    const { view, check } = outputFor(expected, { ...out, device, tolerance });
    expect(gemm(views.a, views.b, { ...options, out: view })).toBe(view);
    expect(check()).toBeNull();
  }
}

onEachDevice('gemm equals the reference', (device) => {
  const holds = (arbitrary, numRuns) =>
    fc.assert(
      fc.property(arbitrary, (call) => scope(() => checkCall(call, device))),
      { seed: 20270103, numRuns, endOnFailure: true },
    );
  const upTo = (max) =>
    fc.oneof(
      fc.integer({ min: 0, max: 9 }),
      fc.integer({ min: 1, max }),
      fc.integer({ min: 1, max: max >> 3 }).map((n) => 8 * n),
    );

  test('for matrices and vectors', () => holds(calls(upTo(200), fc.constant([])), 250));
  test('for batches', () =>
    holds(calls(upTo(48), fc.array(fc.integer({ min: 0, max: 4 }), { minLength: 1, maxLength: 3 })), 250));
  test('up to rank 8', () =>
    holds(calls(upTo(16), fc.array(fc.constantFrom(2, 2, 1), { minLength: 4, maxLength: 6 })), 60));
});
