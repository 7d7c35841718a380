const { capture, gemm, matrix, memory, scope, synchronize, trim, zeros } = require('warpgemm');
const { onEachDevice } = require('./support/devices');
const { coded } = require('./support/errors');
const { filled } = require('./support/reference');
const { distinct, put } = require('./support/views');

onEachDevice('capture', (device) => {
  const full = (shape, value, dtype = 'f16') => put(filled(shape, value), dtype, device);

  test('records without running, and each replay reads the current inputs', () => {
    const [x, w, total] = [full([8, 16], 1), full([16, 16], 1), full([8, 16], 0)];
    const graph = capture(() => {
      gemm(x, w, { c: total, out: total });
      return { y: gemm(gemm(x, w), w, { alpha: 0.5 }).to({ dtype: 'f32' }) };
    });
    expect(distinct(total)).toEqual([0]);
    graph.replay();
    expect(distinct(graph.result.y)).toEqual([128]);
    x.write(full([8, 16], 2));
    graph.replay();
    expect([distinct(graph.result.y), distinct(total)]).toEqual([[256], [48]]);
  });

  test('keeps its matrices alive until it is disposed', () => {
    const graph = scope(() => {
      const a = full([512, 512], 1);
      return capture(() => gemm(a, a));
    });
    full([512, 512], 9);
    graph.replay();
    expect(distinct(graph.result)).toEqual([512]);
    trim(device);
    const before = memory(device).inUse;
    graph.dispose();
    expect(before - memory(device).inUse).toBeGreaterThanOrEqual(512 * 512 * 2);
    expect(() => graph.replay()).toThrow(coded('ERR_DISPOSED'));
  });

  test('keeps its scratch when a later call needs more', () => {
    const [a, b] = [full([3, 40001], 1), full([40001, 5], 1)];
    const graph = capture(() => gemm(a, b, { outDtype: 'f64' }));
    gemm(full([301, 5001], 1), full([5001, 303], 1), { outDtype: 'f64' });
    trim(device);
    const fresh = Array.from({ length: 8 }, (_, i) => full([100 << i, 8], 7));
    graph.replay();
    expect([distinct(graph.result), ...fresh.map(distinct)]).toEqual([[40001], ...fresh.map(() => [7])]);
  });

  test('a replay can be captured, and an empty graph replays', () => {
    const [one, total] = [full([1, 1], 1), full([1, 1], 0)];
    const inner = capture(() => gemm(one, one, { c: total, out: total }));
    const outer = capture(() => [inner.replay(), inner.replay()]);
    inner.dispose();
    outer.replay();
    capture(() => gemm(zeros([0, 1], { dtype: 'f16', device }), one)).replay();
    expect(distinct(total)).toEqual([2]);
  });

  test.each([
    ['an upload', () => matrix([1], { device })],
    ['a write from the host', (m) => m.write([[1]])],
    ['a read', (m) => void m.read()],
    ['a blocking read', (m) => m.readSync()],
    ['a wait', () => void synchronize()],
    ['a promise', async () => 1],
    ['another capture', () => capture(() => 1)],
  ])('refuses %s, and leaves the queue working', (_, misuse) => {
    const m = full([1, 1], 3);
    expect(() => capture(() => (gemm(m, m, { out: m }), misuse(m)))).toThrow(coded('ERR_CAPTURE'));
    expect(distinct(gemm(m, m))).toEqual([9]);
  });
});
