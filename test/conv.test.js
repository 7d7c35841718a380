// conv2d against its definition.
const fc = require('fast-check');
const { capture, conv2d, matrix, memory, synchronize, zeros } = require('warpgemm');
const { referenceConv } = require('./support/between');
const { onEachDevice, onGpu } = require('./support/devices');
const { coded } = require('./support/errors');
const { kernelsFor } = require('./support/kernels');
const { filled, integers } = require('./support/reference');
const { distinct, embed, firstDifference, outputFor, put } = require('./support/views');

// The shapes of x and w, and options.
const LAYERS = [
  [[2, 9, 11, 64], [72, 3, 3, 64], { padding: 1 }],
  [[3, 30, 29, 3], [64, 7, 7, 3], { stride: 2, padding: 3 }],
  [[1, 7, 7, 200], [24, 3, 3, 200], { padding: 1 }],
  [[5, 12, 10, 128], [136, 1, 1, 128], { stride: 2 }],
  [[2, 13, 17, 40], [9, 2, 3, 40], { stride: [3, 2], padding: [4, 1], dilation: [2, 3] }],
  [[1, 3, 3, 1], [1, 3, 3, 1], {}],
  [[2, 5, 4, 1], [3, 1, 1, 1], { stride: 2 }],
  [[3, 110, 120, 8], [16, 1, 2, 8], {}],
].map(([xShape, wShape, options], seed) => {
  const [x, w, bias] = [
    integers(xShape, seed),
    integers(wShape, seed + 20),
    integers([wShape[0]], seed + 40),
  ];
  return { x, w, bias, options, expected: referenceConv(x, w, { ...options, bias, activation: 'relu' }) };
});

onEachDevice('conv2d', (device) => {
  describe.each(['f16', 'bf16', 'f32'])('%s', (dtype) => {
    test.each([undefined, ...kernelsFor(device, dtype, 'full', 'convolution')])('by %s', (kernel) => {
      const failures = LAYERS.map(({ x, w, bias, options, expected }) => {
        const { view: out, check } = outputFor(expected, { dtype, device });
        const more = { bias: put(bias, dtype, device), activation: 'relu', out, kernel };
        conv2d(embed(x, { dtype, device }).view, embed(w, { dtype, device }).view, { ...options, ...more });
        return check();
      });
      expect(failures).toEqual(LAYERS.map(() => null));
    });
  });

  test('any geometry, on any views', () => {
    const upTo = (max, min = 1) => fc.integer({ min, max });
    const pair = (item) => fc.tuple(item, item);
    const placement = fc.constantFrom({}, { lead: 1 }, { pad: 3 }, { order: [0, 3, 1, 2] });
    const cases = fc.record({
      images: upTo(3),
      sides: pair(upTo(20)),
      channels: fc.oneof(upTo(9), upTo(140)),
      filters: upTo(70),
      taps: pair(upTo(4)),
      stride: pair(fc.oneof(upTo(3), upTo(11))),
      padding: pair(upTo(6, 0)),
      dilation: pair(upTo(3)),
      dtype: fc.constantFrom('f16', 'f32'),
      places: fc.tuple(placement, placement, placement, placement),
    });
    const property = fc.property(
      cases,
      ({ images, sides, channels, filters, taps, dtype, places, ...options }) => {
        fc.pre(sides.every((side, i) => side + 2 * options.padding[i] > (taps[i] - 1) * options.dilation[i]));
        const [x, w] = [integers([images, ...sides, channels], 1), integers([filters, ...taps, channels], 2)];
        const c = integers(referenceConv(x, w, options).shape, 3);
        const { view: out, check } = outputFor(referenceConv(x, w, { ...options, c }), {
          dtype: 'f32',
          device,
          ...places[3],
        });
        const [left, right, addend] = [x, w, c].map(
          (each, i) => embed(each, { dtype, device, ...places[i] }).view,
        );
        conv2d(left, right, { ...options, c: addend, out });
        expect(check()).toBeNull();
      },
    );
    fc.assert(property, { seed: 8, numRuns: 120 });
  });

  test.each([[{ padding: 130 }], [{ padding: 127, stride: 8 }], [{ padding: 100, dilation: 128 }]])(
    'at and beyond the limits of TMA: %j',
    (options) => {
      const [x, w] = [integers([1, 60, 58, 32], 1), integers([2, 3, 2, 32], 2)];
      const result = conv2d(put(x, 'f16', device), put(w, 'f16', device), options);
      expect(firstDifference(result.readSync(), referenceConv(x, w, options).values)).toBeNull();
    },
  );

  test.each(['f16', 'f32'])('in %s, an infinity or a NaN reaches only the windows that hold it', (dtype) => {
    const [x, w] = [filled([1, 12, 12, 64], 1), filled([8, 3, 3, 64], 1)];
    [x.values[0], x.values[64 * 100 + 5]] = [Infinity, NaN];
    const result = conv2d(put(x, dtype, device), put(w, dtype, device), { padding: 1 });
    expect(firstDifference(result.readSync(), referenceConv(x, w, { padding: 1 }).values)).toBeNull();
  });

  test('may write over its images, and can be captured', () => {
    const [x, w] = [integers([2, 20, 20, 8], 1), integers([8, 3, 3, 8], 2)];
    const [images, filters] = [put(x, 'f32', device), put(w, 'f32', device)];
    const graph = capture(() => conv2d(images, filters, { padding: 1, out: images }));
    graph.replay();
    graph.replay();
    const twice = referenceConv(referenceConv(x, w, { padding: 1 }), w, { padding: 1 });
    expect(firstDifference(images.readSync(), twice.values)).toBeNull();
  });

  test('without channels or pixels only the bias is left, and without images nothing', () => {
    const [make, bias] = [(...shape) => zeros(shape, { device }), matrix([7], { device })];
    expect(distinct(conv2d(make(1, 4, 4, 0), make(1, 3, 3, 0), { bias }))).toEqual([7]);
    expect(distinct(conv2d(make(1, 0, 4, 3), make(1, 1, 1, 3), { bias, padding: 1 }))).toEqual([7]);
    expect(conv2d(make(0, 4, 4, 3), make(5, 3, 3, 3)).shape).toEqual([0, 2, 2, 5]);
  });

  test.each([
    [[4, 4, 3], [2, 1, 1, 3], {}, coded('ERR_SHAPE', /\[N, H, W, C\]/)],
    [[1, 4, 4, 3], [2, 3, 1, 1], {}, coded('ERR_SHAPE', /permute/)],
    [[1, 4, 4, 3], [2, 3, 3, 3], { dilation: 2 }, coded('ERR_SHAPE', /spans 5/)],
    [[1, 4, 4, 3], [2, 3, 3, 3], { stride: 0 }, coded('ERR_OPTION', /stride/)],
    [[1, 4, 4, 3], [2, 3, 3, 3], { padding: 'same' }, coded('ERR_OPTION', /padding/)],
    [[1, 4, 4, 3], [2, 3, 3, 3], { padding: 2 ** 20 }, coded('ERR_SHAPE', /at most/)],
    [[1, 4, 4, 3], [2, 3, 3, 3], { groups: 3 }, coded('ERR_OPTION', /groups/)],
  ])('refuses %j by %j with %j', (x, w, options, error) => {
    expect(() => conv2d(zeros(x, { device }), zeros(w, { device }), options)).toThrow(error);
  });
});

onGpu('conv2d', (device) => {
  test('stores no windows', async () => {
    const [x, w] = [
      [8, 128, 128, 64],
      [8, 7, 7, 64],
    ].map((shape) => zeros(shape, { dtype: 'f16', device }));
    await synchronize();
    const before = memory(device).inUse;
    const graph = capture(() => conv2d(x, w, { padding: 3 }));
    expect(memory(device).inUse - before).toBeLessThanOrEqual(2 * graph.result.size);
  });
});
