// Order, promises, workers and the life of the process.
const { gemm, matrix, random, ready, synchronize, zeros } = require('warpgemm');
const { onEachDevice } = require('./support/devices');
const { inChild, node } = require('./support/process');
const { distinct } = require('./support/views');

onEachDevice('the queue', (device) => {
  test('keeps order far past its depth, with or without ready()', async () => {
    const [one, total] = [matrix([[1]], { device }), zeros([1, 1], { device })];
    for (let i = 0; i < 4000; i++) {
      gemm(one, one, { c: total, out: total });
      if (i > 2000 && i % 200 === 0) await ready();
    }
    expect(distinct(total)).toEqual([4000]);
  });

  test('calls, uploads and the event loop go on while queued work runs', async () => {
    const size = device === 'cpu' ? 1024 : 8192;
    const [a, out] = [random([size, size], { device }), zeros([size, size], { device })];
    const upload = () => matrix(new Float64Array(100_000), { dtype: 'f16', device });
    upload();
    gemm(a, a, { out });
    await synchronize();

    const events = [];
    for (let i = 0; i < 40; i++) gemm(a, a, { out });
    const finished = synchronize().then(() => events.push('finished'));
    upload();
    await new Promise((done) => setTimeout(done, 5));
    events.push('timer');
    await finished;
    expect(events).toEqual(['timer', 'finished']);
  });

  test("waiting does not occupy libuv's pool", () => {
    const order = inChild(
      async ({ gemm, random }, device) => {
        const size = device === 'cpu' ? 1024 : 8192;
        const a = random([size, size], { device });
        const out = gemm(a, a);
        for (let i = 0; i < 30; i++) gemm(a, a, { out });
        const events = [];
        const read = out
          .slice(0, 0, 1)
          .read()
          .then(() => events.push('read'));
        await require('node:fs/promises')
          .stat('.')
          .then(() => events.push('file'));
        await read;
        return events;
      },
      device,
      { UV_THREADPOOL_SIZE: '1' },
    );
    expect(order).toEqual(['file', 'read']);
  });

  test('the process may exit with work and reads pending', () => {
    const source = `const { gemm, random } = require('warpgemm');
      const a = random([1024, 1024], { device: '${device}' });
      for (let i = 0; i < 20; i++) gemm(a, a).read();
      process.exit(7);`;
    expect(node(['-e', source])).toMatchObject({ status: 7, stderr: '' });
  });

  test('four workers multiply at once while others are terminated mid-call', () => {
    const outcome = inChild(async ({ memory, trim }, device) => {
      const { once } = require('node:events');
      const { Worker } = require('node:worker_threads');
      const work = async () => {
        const { parentPort, workerData } = require('node:worker_threads');
        const { gemm, matrix } = require('warpgemm');
        const { device, value } = workerData;
        const a = matrix(new Float32Array(301 * 301).fill(value), {
          shape: [301, 301],
          dtype: 'bf16',
          device,
        });
        for (;;) {
          for (let i = 0; i < 5; i++) gemm(a, a);
          const values = await gemm(a, a, { outDtype: 'f32' }).read();
          if (!values.every((each) => each === 301 * value * value)) throw new Error('wrong result');
          parentPort.postMessage('right');
        }
      };
      const start = async (value) => {
        const worker = new Worker(`(${work})()`, { eval: true, workerData: { device, value } });
        await once(worker, 'message');
        return worker;
      };
      const steady = await Promise.all([1, 2, 3].map(start));
      const victims = async () => {
        for (let i = 0; i < 25; i++) await (await start(4)).terminate();
      };
      await Promise.all([victims(), victims(), victims(), victims()]);
      const answers = await Promise.all(steady.map((worker) => once(worker, 'message')));
      await Promise.all(steady.map((worker) => worker.terminate()));
      trim(device);
      return [answers.flat(), memory(device).inUse];
    }, device);
    expect(outcome).toEqual([['right', 'right', 'right'], 0]);
  });
});

test('importing loads no addon, through import and require alike', () => {
  const source = `import { gemm } from 'warpgemm';
    import { createRequire } from 'node:module';
    const require = createRequire(process.cwd() + '/');
    console.log(gemm === require('warpgemm').gemm, Object.keys(require.cache).some((path) => path.endsWith('.node')));`;
  expect(node(['--input-type=module', '-e', source]).stdout).toBe('true false\n');
});
