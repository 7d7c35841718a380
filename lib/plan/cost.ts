/** The cost model: seconds that a choice should take. */
import type { Workload } from './workload';

const ENGINES = {
  wgmma: { math: 1.1, load: 1 / 55, latency: 1400, step: 60, tile: 100 },
  lines: { math: 1.2, load: 1 / 32, latency: 1400, step: 200, tile: 100 },
  mma: { math: 1.2, load: 1 / 45, latency: 1500, step: 200, tile: 1500 },
  realign: { math: 2, load: 1 / 25, latency: 1500, step: 400, tile: 1500 },
  warp: { math: 2, load: 1 / 20, latency: 1200, step: 100, tile: 1500 },
  simt: { math: 1.5, load: 1 / 20, latency: 900, step: 200, tile: 1500 },
  direct: { math: 4, load: 1 / 40, latency: 700, step: 100, tile: 1500 },
};
const STORES = { words: 1 / 32, halves: 1 / 16, columns: 1 / 20, scattered: 1 / 8 };
const norm = (...values: number[]): number => values.reduce((sum, x) => sum + x ** 4, 0) ** 0.25;

export function estimateSeconds(w: Workload): number {
  const e = ENGINES[w.engine];
  const usable = w.multiprocessors * (w.cluster > 2 ? 0.91 : 1);
  const perSm = 0.8 * Math.ceil(w.units / usable) + 0.2 * Math.max(w.units / usable, 0.7);
  const store = w.storeBytes * STORES[w.storePath];
  const unit = w.blocks * norm(w.mathCycles * e.math, w.loadBytes * e.load);
  const busy = perSm * (norm(unit, store) + (w.hidesStores ? 0.1 : 0.7) * store);
  const latency = Math.ceil(w.units / w.places) * (w.blocks * (e.latency / w.stages + e.step) + e.tile);
  const l2 = (w.units * w.blocks * w.l2Bytes) / (w.multiprocessors * 36);
  const cycles = norm(busy, latency, l2, (w.deviceBytes / w.bytesPerSecond) * w.hertz * 1.08);
  const pass = (moved: number): number => (moved > 0 ? 1.7e-6 + (1.7 * moved) / w.bytesPerSecond : 0);
  return (
    (w.sharesSm ? 1.3e-6 : 2e-6) +
    (cycles + 0.5 * store) / w.hertz +
    (w.clusterK > 1 ? 0.4e-6 : 0) +
    pass(w.packedBytes) +
    pass(w.partialBytes)
  );
}
