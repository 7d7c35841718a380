// warpgemm/blas: reference BLAS semantics, in place and streamed through each device.
const fc = require('fast-check');
const { capture, memory } = require('warpgemm');
const { dgemm, dgemmAsync, sgemm, sgemmAsync } = require('warpgemm/blas');
const { multiplyStreamed } = require('../dist/lib/blas/streamed');
const { resolveDevice } = require('../dist/lib/device');
const { native } = require('../dist/lib/native');
const { onEachDevice } = require('./support/devices');
const { coded } = require('./support/errors');
const { integers, referenceGemm } = require('./support/reference');
const { firstDifference } = require('./support/views');

const ROUTINES = [
  { name: 'sgemm', Type: Float32Array, routine: sgemm },
  { name: 'dgemm', Type: Float64Array, routine: dgemm },
  { name: 'sgemmAsync', Type: Float32Array, routine: sgemmAsync },
  { name: 'dgemmAsync', Type: Float64Array, routine: dgemmAsync },
];
const PADDING = -7777;

// Lays out an array of the reference with these strides, among padding.
function host(
  Type,
  { shape: [rows, cols], values },
  { byRows, pad = 0, step = 1, lead = 0, flips = [] },
  padding,
) {
  const pitch = Math.max(byRows ? cols : rows, 1) * step + pad;
  const [rowStride, colStride] = (byRows ? [pitch, step] : [step, pitch]).map((each, axis) =>
    flips[axis] ? -each : each,
  );
  const offset =
    lead - Math.min(rowStride * Math.max(rows - 1, 0), 0) - Math.min(colStride * Math.max(cols - 1, 0), 0);
  const array = new Type(lead + pitch * (byRows ? rows : cols) + 3).fill(padding).subarray(1);
  values.forEach(
    (value, i) => (array[offset + Math.floor(i / cols) * rowStride + (i % cols) * colStride] = value),
  );
  return { array, offset, rows, cols, rowStride, colStride, pitch };
}

// What must not be read is NaN.
function stage(Type, { m, n, k, alpha, beta, a, b, c }) {
  const arrays = { a: integers([m, k], 1), b: integers([k, n], 2), c: integers([m, n], 3) };
  const expected = host(
    Type,
    referenceGemm(arrays.a, arrays.b, { alpha, beta, c: arrays.c }),
    c,
    PADDING,
  ).array;
  if (alpha === 0) for (const name of ['a', 'b']) arrays[name].values.fill(NaN);
  if (beta === 0) arrays.c.values.fill(NaN);
  return {
    a: host(Type, arrays.a, a, NaN),
    b: host(Type, arrays.b, b, NaN),
    c: host(Type, arrays.c, c, PADDING),
    expected,
  };
}

const extent = fc.oneof(fc.nat(3), fc.nat(70));
const transposes = fc.constantFrom('no-transpose', 'transpose', 'conjugate-transpose');
const common = {
  m: extent,
  n: extent,
  k: extent,
  alpha: fc.constantFrom(1, 0, -0.5),
  beta: fc.constantFrom(0, 1, 2),
};
const anyPlace = fc.record({
  byRows: fc.boolean(),
  pad: fc.nat(3),
  step: fc.constantFrom(1, 1, 2),
  lead: fc.nat(5),
  flips: fc.constantFrom([], [], [], [true], [false, true], [true, true]),
});
const holds = (arbitrary, check, numRuns = 100) =>
  fc.assert(fc.asyncProperty(fc.record(arbitrary), check), { seed: 4, numRuns });

async function checkPlain(Type, routine, { order, transA, transB, pad, ...call }) {
  const place = (trans) => ({ byRows: (order === 'row-major') === (trans === 'no-transpose'), pad });
  const { a, b, c, expected } = stage(Type, {
    ...call,
    a: place(transA),
    b: place(transB),
    c: place('no-transpose'),
  });
  const { m, n, k, alpha, beta } = call;
  const result = await routine(
    order,
    transA,
    transB,
    m,
    n,
    k,
    alpha,
    a.array,
    a.pitch,
    b.array,
    b.pitch,
    beta,
    c.array,
    c.pitch,
  );
  expect(result).toBe(c.array);
  expect(firstDifference(result, expected)).toBeNull();
}

describe.each(ROUTINES)('$name', ({ Type, routine }) => {
  test('equals the reference and leaves padding alone', () =>
    holds(
      {
        ...common,
        order: fc.constantFrom('row-major', 'column-major'),
        transA: transposes,
        transB: transposes,
        pad: fc.nat(3),
      },
      (call) => checkPlain(Type, routine, call),
    ));

  test('.ndarray takes any strides and offsets', () =>
    holds(
      { ...common, transA: transposes, transB: transposes, a: anyPlace, b: anyPlace, c: anyPlace },
      async (call) => {
        const { a, b, c, expected } = stage(Type, call);
        const given = ({ array, rowStride, colStride, offset }, trans = 'no-transpose') =>
          trans === 'no-transpose'
            ? [array, rowStride, colStride, offset]
            : [array, colStride, rowStride, offset];
        const { transA, transB, m, n, k, alpha, beta } = call;
        await routine.ndarray(
          transA,
          transB,
          m,
          n,
          k,
          alpha,
          ...given(a, transA),
          ...given(b, transB),
          beta,
          ...given(c),
        );
        expect(firstDifference(c.array, expected)).toBeNull();
      },
    ));

  test('multiplies what is large enough for the default device', () =>
    checkPlain(Type, routine, {
      order: 'column-major',
      transA: 'transpose',
      transB: 'no-transpose',
      pad: 1,
      m: 1100,
      n: 1001,
      k: 700,
      alpha: 2,
      beta: 1,
    }));
});

onEachDevice('a streamed product', (name) => {
  const limits = fc.record({
    resident: fc.constantFrom(2048, 8192, 1e6),
    panel: fc.constantFrom(1024, 1e6),
    turn: fc.constantFrom(1000, Infinity),
  });

  test('is right however it is cut, and frees its blocks', async () => {
    const device = resolveDevice(name);
    const size = fc.integer({ min: 1, max: 70 });
    const before = memory(name).inUse;
    await holds(
      {
        ...common,
        m: size,
        n: size,
        alpha: fc.constant(-2),
        dtype: fc.constantFrom('f32', 'f64'),
        a: anyPlace,
        b: anyPlace,
        c: anyPlace,
        limits,
      },
      async (call) => {
        const { expected, ...matrices } = stage(call.dtype === 'f32' ? Float32Array : Float64Array, call);
        for (const pause of multiplyStreamed({ ...call, ...matrices }, device, call.limits))
          if (pause === 'queue') native().finish(device.ordinal);
        expect(firstDifference(matrices.c.array, expected)).toBeNull();
      },
    );
    expect(memory(name).inUse).toBeLessThanOrEqual(before);
  });

  test('holds only a few blocks of large operands on the device', () => {
    const device = resolveDevice(name);
    const rows = { byRows: true };
    const { expected, ...matrices } = stage(Float32Array, {
      m: 400,
      n: 400,
      k: 400,
      alpha: 1,
      beta: 1,
      a: rows,
      b: rows,
      c: rows,
    });
    const [before, resident] = [memory(name).inUse, 2 ** 15];
    let most = 0;
    for (const pause of multiplyStreamed({ dtype: 'f32', alpha: 1, beta: 1, ...matrices }, device, {
      resident,
      panel: 4096,
      turn: Infinity,
    })) {
      most = Math.max(most, memory(name).inUse - before);
      if (pause === 'queue') native().finish(device.ordinal);
    }
    expect(firstDifference(matrices.c.array, expected)).toBeNull();
    expect(most).toBeLessThan(5 * resident);
  });
});

describe('bad arguments', () => {
  const valid = () => ({
    order: 'row-major',
    transA: 'no-transpose',
    transB: 'transpose',
    M: 2,
    N: 3,
    K: 4,
    alpha: 1,
    A: new Float32Array(8).fill(1),
    lda: 4,
    B: new Float32Array(12).fill(1),
    ldb: 4,
    beta: 0,
    C: new Float32Array(6),
    ldc: 3,
  });
  const refusal = (call) => {
    try {
      return call();
    } catch ({ name, code, argument }) {
      return { name, code, argument };
    }
  };

  test.each([
    ['order', 'TypeError', 'rows'],
    ['transA', 'TypeError', 'n'],
    ['transB', 'TypeError', undefined],
    ['M', 'RangeError', -1],
    ['N', 'TypeError', 1.5],
    ['K', 'RangeError', 2 ** 31],
    ['alpha', 'TypeError', '1'],
    ['beta', 'TypeError', null],
    ['A', 'TypeError', new Float64Array(8)],
    ['B', 'RangeError', new Float32Array(11)],
    ['C', 'TypeError', [0, 0, 0, 0, 0, 0]],
    ['lda', 'RangeError', 3],
    ['ldb', 'RangeError', 3],
    ['ldc', 'RangeError', 2],
  ])('%s is named in a %s, and nothing is written', (argument, name, value) => {
    const given = { ...valid(), [argument]: value };
    for (const routine of [sgemm, sgemmAsync])
      expect(refusal(() => routine(...Object.values(given)))).toEqual({
        name,
        code: 'ERR_ARGUMENT',
        argument,
      });
    expect([...given.C]).toEqual([0, 0, 0, 0, 0, 0]);
  });

  test.each([
    ['strideC1', [0, 1, 0]],
    ['strideC2', [2, 0, 0]],
    ['offsetC', [-2, 1, 1]],
    ['C', [2, 1, 1]],
  ])('%s of .ndarray', (argument, place) => {
    const [x, plain] = [() => new Float32Array(4), 'no-transpose'];
    const call = () => sgemm.ndarray(plain, plain, 2, 2, 2, 1, x(), 2, 1, 0, x(), 2, 1, 0, 0, x(), ...place);
    expect(refusal(call)).toEqual({ name: 'RangeError', code: 'ERR_ARGUMENT', argument });
  });

  test('a call inside capture() is refused', () => {
    expect(() => capture(() => sgemm(...Object.values(valid())))).toThrow(coded('ERR_CAPTURE', /sgemm/));
  });

  test('an array that is transferred meanwhile gives a rejection', async () => {
    const [a, b, c] = [0, 1, 2].map(() => new Float32Array(2 ** 20));
    const pending = sgemmAsync(
      'row-major',
      'transpose',
      'transpose',
      1024,
      1024,
      1024,
      1,
      a,
      1024,
      b,
      1024,
      0,
      c,
      1024,
    );
    structuredClone(c.buffer, { transfer: [c.buffer] });
    await expect(pending).rejects.toEqual(coded('ERR_ARGUMENT', /transferred/));
  });
});
