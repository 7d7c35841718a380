// Bad input gets a coded error that names the cause; nothing is written, and the next call works.
const { capture, fromBits, gemm, matrix, memory, random, scope, trim, upload, zeros } = require('warpgemm');
const { onEachDevice, onGpu } = require('./support/devices');
const { coded } = require('./support/errors');
const { distinct } = require('./support/views');

onEachDevice('bad input', (device) => {
  const z = (shape, dtype) => zeros(shape, { dtype, device });
  const gone = () => scope(() => [z([2, 3])].map((m) => (m.dispose(), m))[0]);

  const products = [
    ['ERR_SHAPE', /\[2, 3\] by \[4, 3\].*b\.T would fit/, () => ({ b: z([4, 3]) })],
    ['ERR_SHAPE', /batch axes/, () => ({ a: z([2, 2, 3]), b: z([3, 3, 4]) })],
    ['ERR_SHAPE', /at least one axis/, () => ({ a: z([]) })],
    ['ERR_SHAPE', /out: expected shape \[5, 4\], received \[2, 4\]/, () => ({ a: z([5, 3]) })],
    ['ERR_SHAPE', /bias: expected shape \[4\]/, () => ({ bias: z([2]) })],
    ['ERR_SHAPE', /bias: expected shape \[4\]/, () => ({ bias: z([4, 1]) })],
    ['ERR_SHAPE', /c: expected a shape that broadcasts/, () => ({ c: z([3, 2, 4]) })],
    ['ERR_SHAPE', /c: expected a shape that broadcasts/, () => ({ c: z([5]), beta: 0 })],
    ['ERR_DTYPE', /a is f32 and b is f16/, () => ({ b: z([3, 4], 'f16') })],
    ['ERR_DTYPE', /dtype of a.*'u8'/, () => ({ a: z([2, 3], 'u8'), b: z([3, 4], 'u8') })],
    ['ERR_DTYPE', /dtype of bias/, () => ({ bias: z([4], 'i32') })],
    ['ERR_DTYPE', /outDtype is f16, but out is f32/, () => ({ outDtype: 'f16' })],
    ['ERR_DTYPE', /outDtype.*'float32'/, () => ({ outDtype: 'float32' })],
    ['ERR_OPTION', /unknown option 'activaton'/, () => ({ activaton: 'relu' })],
    ['ERR_OPTION', /activation.*'tanh'/, () => ({ activation: 'tanh' })],
    ['ERR_OPTION', /alpha: expected a number, received '2'/, () => ({ alpha: '2' })],
    ['ERR_OPTION', /no c/, () => ({ beta: 1 })],
    ['ERR_OPTION', /no kernel 'fastest'/, () => ({ kernel: 'fastest' })],
    ['ERR_OPTION', /precision.*f32/, () => ({ a: z([2, 3], 'f16'), b: z([3, 4], 'f16'), precision: 'full' })],
    ['ERR_DISPOSED', /gemm: a.*disposed/, () => ({ a: gone() })],
    ['ERR_ARGUMENT', /gemm: b: expected a Matrix/, () => ({ b: [[1]] })],
    ['ERR_ARGUMENT', /gemm: c: expected a Matrix/, () => ({ c: null })],
  ];
  test.each(products)('gemm: %s %p', (code, message, changes) => {
    const out = matrix(new Float32Array(8).fill(7), { shape: [2, 4], device });
    const { a = z([2, 3]), b = z([3, 4]), ...options } = changes();
    expect(() => gemm(a, b, { ...options, out })).toThrow(coded(code, message));
    expect(distinct(out)).toEqual([7]);
    expect(distinct(gemm(z([2, 3]), z([3, 4]), { out }))).toEqual([0]);
  });

  const endless = [];
  endless.push(endless);
  const others = [
    [
      'ERR_SHAPE',
      /ragged nested arrays at data\[1\]: expected an array of 2/,
      () => matrix([[1, 2], [3]], { device }),
    ],
    ['ERR_SHAPE', /ragged nested arrays at data\[1\]: expected a number/, () => matrix([1, [2]], { device })],
    ['ERR_DTYPE', /data\[0\]\[1\]: expected a number, received '2'/, () => matrix([[1, '2']], { device })],
    ['ERR_SHAPE', /at most 8 axes/, () => matrix(endless, { device })],
    [
      'ERR_SHAPE',
      /expected 6 values.*received 5/,
      () => matrix(new Float32Array(5), { shape: [2, 3], device }),
    ],
    ['ERR_DTYPE', /Uint16Array.*fromBits/, () => matrix(new Uint16Array(2), { device })],
    ['ERR_DTYPE', /fromBits/, () => upload(Buffer.alloc(2), { device })],
    ['ERR_ARGUMENT', /nested arrays/, () => matrix('1 2', { device })],
    ['ERR_SHAPE', /8 bytes/, () => fromBits(new Uint8Array(7), { shape: [4], dtype: 'f16', device })],
    ['ERR_DTYPE', /'fp16'/, () => z([1], 'fp16')],
    ['ERR_SHAPE', /whole numbers/, () => z([2, -1])],
    ['ERR_SHAPE', /whole numbers/, () => z([1.5])],
    ['ERR_SHAPE', /axes of at most/, () => z([2 ** 31])],
    ['ERR_OPTION', /seed/, () => random([1], { seed: 0.5, device })],
    ['ERR_OPTION', /options object/, () => zeros([1], 'f16')],
    ['ERR_DEVICE', /'gpu'/, () => zeros([1], { device: 'gpu' })],
    ['ERR_DEVICE', /cuda:99/, () => zeros([1], { device: 'cuda:99' })],
    ['ERR_SHAPE', /range within 0 to 3/, () => z([2, 3]).slice(1, 2, 4)],
    ['ERR_SHAPE', /an axis/, () => z([2, 3]).slice(2, 0, 1)],
    ['ERR_SHAPE', /each of the 2 axes once/, () => z([2, 3]).permute(0, 0)],
    ['ERR_SHAPE', /6 elements/, () => z([2, 3]).reshape([4])],
    ['ERR_SHAPE', /write/, () => z([2, 3]).write(z([3, 2]))],
    [
      'ERR_SHAPE',
      /write/,
      () =>
        z([2, 3]).write([
          [1, 2],
          [3, 4],
          [5, 6],
        ]),
    ],
    ['ERR_DISPOSED', /read/, () => gone().read()],
    ['ERR_DISPOSED', /T/, () => gone().T],
    ['ERR_ARGUMENT', /a function/, () => capture()],
    ['ERR_OUT_OF_MEMORY', /needed 3\.638 TiB/, () => z([1e6, 1e6])],
    ['ERR_OUT_OF_MEMORY', /needed/, () => z(Array(8).fill(2 ** 30))],
    ['ERR_OUT_OF_MEMORY', /needed/, () => gemm(z([1e6, 1]), z([1, 1e6]))],
  ];
  test.each(others)('%s %p', (code, message, misuse) => {
    // Queued work holds its matrices until it has run.
    const inUse = () => (trim(device), memory(device).inUse);
    const before = inUse();
    scope(() => expect(misuse).toThrow(coded(code, message)));
    expect(inUse()).toBeLessThanOrEqual(before);
    expect([...gemm(matrix([[2]], { device }), matrix([[3]], { device })).readSync()]).toEqual([6]);
  });
});

onGpu('bad input', (device) => {
  test('operands on different devices', () => {
    const [here, there] = [zeros([2, 2], { device }), zeros([2, 2], { device: 'cpu' })];
    expect(() => gemm(here, there)).toThrow(coded('ERR_DEVICE', /b: expected a matrix on cuda:0/));
    expect(() => gemm(here, here, { out: there })).toThrow(coded('ERR_DEVICE', /out/));
    expect(() => here.write(there)).toThrow(coded('ERR_DEVICE', /write/));
  });
});
