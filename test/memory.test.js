const { gemm, matrix, memory, scope, trim, zeros } = require('warpgemm');
const { onEachDevice, onGpu } = require('./support/devices');
const { coded } = require('./support/errors');
const { inChild } = require('./support/process');

onEachDevice('memory', (device) => {
  const MiB = 2 ** 20;

  test('storage goes with its last view', () => {
    const usage = inChild(({ memory, trim, zeros }, device) => {
      const inUse = () => (trim(device), memory(device).inUse);
      const m = zeros([512, 512], { device });
      const view = m.T;
      const seen = [inUse()];
      m.dispose();
      m.dispose();
      seen.push(inUse(), view.readSync().length);
      view[Symbol.dispose]();
      return [...seen, inUse()];
    }, device);
    expect(usage).toEqual([MiB, MiB, 512 * 512, 0]);
  });

  test('scope frees all but what it returns', () => {
    const made = [];
    const make = () => made[made.push(zeros([4, 4], { device })) - 1];
    const outside = zeros([4, 4], { device });
    const result = scope(() => {
      gemm(make(), outside, { out: outside });
      scope(make);
      const kept = { list: [make(), { deep: scope(make) }], view: make().T };
      return Object.assign(kept, { kept });
    });
    expect(made.map((m) => m.disposed)).toEqual([true, true, false, false, true]);
    expect([outside.disposed, result.view.readSync().length]).toEqual([false, 16]);
  });

  test('scope frees everything if its function throws or returns a promise', () => {
    let m;
    expect(() => scope(() => (m = zeros([1], { device })).reshape([2]))).toThrow(coded('ERR_SHAPE'));
    expect(m.disposed).toBe(true);
    expect(() => scope(async () => (m = zeros([1], { device })))).toThrow(coded('ERR_ARGUMENT', /promise/));
    expect(m.disposed).toBe(true);
  });

  test('a matrix may be disposed while queued work uses it', () => {
    const a = matrix(new Float32Array(512 * 512).fill(1), { shape: [512, 512], device });
    const result = gemm(a, a);
    a.dispose();
    matrix(new Float32Array(512 * 512).fill(5), { device });
    expect([...new Set(result.readSync())]).toEqual([512]);
    trim(device);
    expect(memory(device).inUse).toBeGreaterThanOrEqual(result.size * 4);
  });

  test('a synchronous loop that drops its results stays in bounded memory', () => {
    const [count, bound] = device === 'cpu' ? [1500, 1.5 * 2 ** 30] : [10000, 24 * 2 ** 30];
    const peak = inChild(
      ({ gemm, memory, zeros }, [device, count]) => {
        const side = device === 'cpu' ? 2048 : 4096;
        const [a, b] = [zeros([side, 8], { device }), zeros([8, side], { device })];
        let most = 0;
        for (let i = 0; i < count; i++) {
          gemm(a, b);
          if (i % 10 === 0)
            most = Math.max(most, device === 'cpu' ? process.memoryUsage.rss() : memory(device).inUse);
        }
        return most;
      },
      [device, count],
    );
    expect(peak).toBeLessThan(bound);
  });
});

onGpu('memory', (device) => {
  test('with the card nearly full, dropped results are reclaimed and running out is survivable', () => {
    trim(device);
    const outcome = inChild(({ gemm, zeros }, device) => {
      const weights = [];
      let code;
      try {
        for (;;) weights.push(zeros([2 ** 28], { device }));
      } catch (error) {
        code = error.code;
      }
      for (const freed of weights.splice(0, Math.ceil(weights.length * 0.03))) freed.dispose();
      const [a, b] = [zeros([4096, 8], { device }), zeros([8, 4096], { device })];
      for (let i = 0; i < 10000; i++) gemm(a, b);
      return [code, ...gemm(a, b).slice(0, -1).slice(1, -1).readSync(), weights.length > 0];
    }, device);
    expect(outcome).toEqual(['ERR_OUT_OF_MEMORY', 0, true]);
  });

  test('f32 and f64 products need no memory beyond their matrices', () => {
    trim(device);
    const outcome = inChild(({ explain, gemm, random, trim, zeros }, device) => {
      const calls = ['f32', 'f64'].flatMap((dtype) =>
        [
          [300, 60001],
          [4097, 4099],
        ].map(([side, k]) => {
          const a = random([side, k], { dtype, device });
          const [first, second] = [gemm(a, a.T), zeros([side, side], { dtype, device })];
          const corner = (m) => m.slice(0, -1).readSync().join();
          return { a, first: corner(first), second, corner, usesScratch: explain(a, a.T).scratchBytes > 0 };
        }),
      );
      trim(device);
      const filler = [];
      for (let size = 2 ** 30; size >= 2 ** 16; size /= 4) {
        try {
          for (;;) filler.push(zeros([size], { device }));
        } catch {
          // Smaller ones may still fit.
        }
      }
      const same = calls.map(
        ({ a, first, second, corner }) => corner(gemm(a, a.T, { out: second })) === first,
      );
      return [same, calls.some(({ usesScratch }) => usesScratch), filler.length > 0];
    }, device);
    expect(outcome).toEqual([[true, true, true, true], true, true]);
  });

  test('the pool is trimmed by trim() and when idle', () => {
    const cached = inChild(async ({ memory, synchronize, trim, zeros }, device) => {
      const gibibytes = () => Math.round(memory(device).cached / 2 ** 30);
      const churn = async () => (zeros([2 ** 28], { device }).dispose(), await synchronize(), gibibytes());
      const seen = [await churn(), (trim(), gibibytes()), await churn()];
      for (let waited = 0; gibibytes() > 0 && waited < 100; waited++)
        await new Promise((done) => setTimeout(done, 200));
      return [...seen, gibibytes()];
    }, device);
    expect(cached).toEqual([1, 0, 1, 0]);
  });
});
