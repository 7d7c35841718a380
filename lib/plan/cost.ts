/** The cost model: cycles that a workload should take, at prices fitted to a sweep by bench/model/fit.ts. */
import fitted from './prices.json';
import type { Workload } from './workload';

/** Factors on an entry's fixed costs and on its main loop, for what its engine's prices do not explain. */
export interface Correction {
  start: number;
  loop: number;
}

export type Prices = Omit<typeof fitted, 'kernels'> & { kernels: Partial<Record<string, Correction>> };

export const UNCORRECTED: Correction = { start: 1, loop: 1 };

/** The slowest of several things that run together, and a little more when others come close. */
function slowest(x: number, y: number, z = 0): number {
  return Math.sqrt(Math.sqrt(x * x * x * x + y * y * y * y + z * z * z * z));
}

export function estimateCycles(w: Workload, prices: Prices = fitted): number {
  if (w.units === 0) return 0;
  const { chip, helpers } = prices;
  const engine = prices.engines[w.engine];
  const path = prices.stores[w.storePath];
  const correction = prices.kernels[w.kernel] ?? UNCORRECTED;

  // One unit, on a multiprocessor of its own.
  const loadBytes =
    w.loadBytes +
    w.offLineBytes * engine.offLine +
    w.offSectorBytes * engine.offSector +
    w.edgeBytes * chip.edge;
  const block =
    correction.loop *
    (1 + (1 - w.fetchedShare) * chip.lockstep) *
    slowest(
      w.mathCycles * engine.math,
      loadBytes * engine.load,
      (w.fragmentBytes + w.loadBytes) * engine.fragment + w.offWordBytes * engine.offWord,
    );
  const loop = w.blocks * block + w.zeroBytes * chip.zeroByte;
  const store = w.storeBytes * path.byte + w.storeRuns * path.run + w.epilogueCycles;
  const storeLatency = w.warpStoreBytes * path.warpByte + w.epilogueCycles / 2;
  const loadLatency = engine.latency + (w.packCycles ? 0 : engine.coldLatency);
  const latency =
    w.blocks * (loadLatency / w.stages + engine.step + block * engine.serial) +
    engine.tile * correction.start;

  // Its share of what the whole chip can do. At its power limit a card slows its clock, so time follows energy.
  const l2Bytes = (w.blocks * loadBytes * w.fetchedShare) / w.multiprocessors;
  const memory =
    (w.readCycles * (w.packCycles ? chip.packedRead : chip.read) +
      w.rereadCycles * chip.reread +
      w.writeCycles * path.write) /
    w.units;
  const work =
    w.blocks * (w.mathCycles * engine.power + w.fragmentBytes * chip.fragmentPower) + store * chip.storePower;
  const energy = work / w.multiprocessors + l2Bytes * chip.l2Power + memory * chip.memoryPower;
  const share = slowest(l2Bytes * chip.l2, memory, energy);

  const crowding = w.packCycles ? chip.packedCrowding : w.cluster > 1 ? chip.clusterCrowding : chip.crowding;
  const wave = (units: number, exposed: { rate: number; latency: number }, waiting: number): number => {
    const mean = (units / w.places) * w.resident;
    // Blocks that can share a multiprocessor often do, even while another one is empty.
    const crowd = (w.resident - Math.ceil(mean)) * crowding * Math.min(mean, 1);
    const busiest = Math.ceil(mean) * (1 - chip.balance) + mean * chip.balance + crowd;
    const busy = busiest * (slowest(loop, store) + store * exposed.rate + engine.unit);
    return slowest(busy, latency * waiting + storeLatency * exposed.latency, units * share);
  };

  // `room` is the share of its blocks that the next kernel can start while this one is still running.
  const [fullWaves, rest] = [Math.floor((w.units - 1) / w.places), ((w.units - 1) % w.places) + 1];
  const room = Math.min((w.places - rest) / Math.min(w.units, w.places), 1);
  const full =
    fullWaves &&
    fullWaves * wave(w.places, prices.exposedStores[w.hidesStores ? 'hidden' : 'open'], engine.refill);
  const last =
    wave(rest, prices.exposedStores.last, 1 - room * chip.hiddenLatency) *
    (1 - room * (fullWaves && chip.hiddenTail));

  const start =
    engine.launch * correction.start +
    path.start +
    storeLatency +
    Math.log2(w.cluster) * engine.cluster +
    w.stages * chip.stage;
  const sum = w.clusterSumBytes * chip.clusterSum;
  const beside = w.exclusive ? helpers.exclusive : 0;
  const pack = w.packCycles && helpers.pack + beside + w.packCycles * helpers.packMemory;
  const reduce =
    w.partialCycles &&
    helpers.reduce +
      beside +
      w.slices * helpers.slice +
      w.partialCycles * (helpers.reduceMemory + (w.turnsPartials ? helpers.turn / w.slices : 0));
  return pack + (start + sum) * (1 - room * chip.hiddenLaunch) + full + last + reduce;
}
