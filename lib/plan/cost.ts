/** The cost model: cycles that a workload should take, at prices fitted to a sweep by bench/model/fit.ts. */
import fitted from './prices.json';
import type { Workload } from './workload';

export type Prices = typeof fitted;

/** The slowest of several things that run together, and a little more when others come close. */
function slowest(x: number, y: number, z = 0): number {
  return Math.sqrt(Math.sqrt(x * x * x * x + y * y * y * y + z * z * z * z));
}

export function estimateCycles(w: Workload, prices: Prices = fitted): number {
  if (w.units === 0) return 0;
  const { chip, helpers } = prices;
  const engine = prices.engines[w.engine];
  const path = prices.stores[w.storePath];

  const loadBytes = w.loadBytes + w.offLineBytes * chip.offLine + w.offSectorBytes * chip.offSector;
  const block = slowest(
    w.mathCycles * engine.math,
    loadBytes * engine.load,
    (w.fragmentBytes + w.loadBytes) * engine.fragment + w.offWordBytes * engine.offWord,
  );
  const store = w.storeBytes * path.byte + w.storeRuns * path.run;
  const l2Bytes = (w.blocks * loadBytes * w.fetchedShare) / w.multiprocessors;
  const memory = (w.readCycles * chip.read + w.writeCycles * chip.write) / w.units;
  // At its power limit a card slows its clock, so time follows the energy of all the work.
  const energy =
    (w.blocks * (w.mathCycles * engine.power + w.fragmentBytes * chip.fragmentPower) +
      store * chip.storePower) /
      w.multiprocessors +
    l2Bytes * chip.l2Power +
    memory * chip.memoryPower;

  // The share of its blocks that the next kernel can start while this one is still running.
  const [fullWaves, rest] = [Math.floor((w.units - 1) / w.places), ((w.units - 1) % w.places) + 1];
  const room = Math.min((w.places - rest) / Math.min(w.units, w.places), 1);
  const latency = w.blocks * (engine.latency / w.stages + engine.step + block * engine.serial) + engine.tile;

  const wave = (units: number, stores: number, delay: number): number => {
    const mean = (units / w.places) * w.resident;
    // Blocks that could share a multiprocessor often do, even while another one is empty.
    const crowd = (Math.min(units, w.resident) - Math.ceil(mean)) * (w.cluster > 1 ? chip.clusterCrowding : chip.crowding);
    const busiest = Math.ceil(mean) * (1 - chip.balance) + mean * chip.balance + crowd;
    const busy = busiest * (slowest(w.blocks * block, store) + stores + engine.unit);
    return slowest(busy, delay, units * slowest(l2Bytes * chip.l2, memory, energy));
  };
  const product =
    fullWaves * wave(w.places, store * prices.exposedStores[w.overlap], latency) +
    wave(rest, store * chip.lastStore, latency * (1 - room * chip.hiddenLatency)) *
      (1 - room * chip.hiddenWave * (fullWaves ? 1 : chip.firstWave));

  const sum = w.clusterSumBytes ? chip.clusterSum + w.clusterSumBytes * chip.clusterSumByte : 0;
  const start =
    engine.launch +
    path.start +
    Math.log2(w.cluster) * chip.cluster +
    Math.min(w.units / w.multiprocessors, w.resident) * chip.blockStart;
  return (
    product +
    (start + sum) * (1 - room * chip.hiddenLaunch) +
    (w.packCycles ? helpers.pack + w.packCycles * helpers.packMemory : 0) +
    (w.partialCycles ? helpers.reduce + w.partialCycles * helpers.reduceMemory + w.slices * helpers.slice : 0)
  );
}
