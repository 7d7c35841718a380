// What a server does to the package. Each test runs in a process of its own, which must neither abort nor hang.
const { onEachDevice, onGpu } = require('./support/devices');
const { inChild } = require('./support/process');

onEachDevice('under load', (device) => {
  test('eight workers multiply at once, each in its own way', () => {
    const wrong = inChild(async (_, device) => {
      const { once } = require('node:events');
      const { Worker } = require('node:worker_threads');
      const work = async () => {
        const { parentPort, workerData } = require('node:worker_threads');
        const { gemm, groupedGemm, matrix } = require('warpgemm');
        const { device, index } = workerData;
        const [dtype, size] = [['bf16', 'f16', 'f32', 'f64'][index % 4], 200 + 37 * index];
        const a = matrix(new Float32Array(size * size).fill(index), { shape: [size, size], dtype, device });
        const multiply = () =>
          index < 4
            ? gemm(a, a.T, { outDtype: 'f32' })
            : groupedGemm(a, a.reshape([1, size, size]), { offsets: [size], outDtype: 'f32' });
        const results = await Promise.all(Array.from({ length: 30 }, () => multiply().read()));
        parentPort.postMessage(
          results.filter((values) => values.some((each) => each !== size * index * index)).length,
        );
      };
      const answer = (index) =>
        once(new Worker(`(${work})()`, { eval: true, workerData: { device, index } }), 'message');
      return (await Promise.all([0, 1, 2, 3, 4, 5, 6, 7].map(answer))).flat();
    }, device);
    expect(wrong).toEqual([0, 0, 0, 0, 0, 0, 0, 0]);
  });

  test('matrices may be disposed while queued work, a read and a graph use them', () => {
    const seen = inChild(async ({ capture, gemm, matrix, trim }, device) => {
      const full = (value) => matrix(new Float32Array(2 ** 18).fill(value), { shape: [512, 512], device });
      const [a, b] = [full(1), full(2)];
      const graph = capture(() => gemm(a, b));
      const queued = Array.from({ length: 20 }, () => gemm(a, b)).at(-1);
      const read = queued.read();
      for (const m of [a, b, queued]) m.dispose();
      const squatters = [3, 4, 5, 6].map(full);
      graph.replay();
      graph.dispose();
      trim(device);
      return [await read, graph.result.readSync(), squatters[3].readSync()].map((values) => [
        ...new Set(values),
      ]);
    }, device);
    expect(seen).toEqual([[1024], [1024], [6]]);
  });
});

onGpu('under load', (device) => {
  test('after a fatal CUDA error, pending promises and later calls report it, and the CPU still works', () => {
    const outcome = inChild(async ({ gemm, matrix, random, synchronize }, device) => {
      const { loadAddon, native } = require('./dist/lib/native');
      const bench = loadAddon('bench');
      const a = random([8192, 8192], { device });
      const [out, fault] = [gemm(a, a), bench.recordReads([{ address: 0, bytes: 16 }])];
      out.slice(0, 0, 1).contiguous();
      for (let i = 0; i < 30; i++) gemm(a, a, { out });
      bench.replay(fault, native().stream(0));
      const pending = [out.slice(0, 0, 1).read(), synchronize(device)];
      const cause = ({ code, message }) => `${code} ${/cudaError\w+/.exec(message)}`;
      const rejected = await Promise.all(pending.map((promise) => promise.then(() => 'resolved', cause)));
      const later = await (async () => gemm(a, a).read())().catch(cause);
      const two = matrix([[2]], { device: 'cpu' });
      return [...rejected, later, ...gemm(two, two).readSync()];
    }, device);
    expect(outcome).toEqual([...Array(3).fill('ERR_DEVICE cudaErrorIllegalAddress'), 4]);
  });
});
