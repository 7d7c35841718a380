/** What a choice asks of each part of a GPU, as counts. The cost model puts a price on them. */
import { BYTES } from '../dtype';
import { ceilDiv } from '../math';
import type { Problem } from '../problem';
import { tilesPerBlock } from './catalogue';
import type { Choice } from './choice';
import type { Footprint } from './footprint';
import { flopsPerCycle, type GpuTarget } from './target';
import { viewBytes } from './view';

export type Engine = 'wgmma' | 'lines' | 'mma' | 'realign' | 'warp' | 'simt' | 'direct';
export type StorePath = 'words' | 'halves' | 'columns' | 'scattered';

export interface Workload {
  engine: Engine;
  storePath: StorePath;
  multiprocessors: number;
  hertz: number;
  bytesPerSecond: number;
  units: number;
  places: number;
  /** Blocks of K in each unit. */
  blocks: number;
  stages: number;
  /** Of one block of K. */
  mathCycles: number;
  loadBytes: number;
  l2Bytes: number;
  storeBytes: number;
  deviceBytes: number;
  packedBytes: number;
  partialBytes: number;
  clusterK: number;
  cluster: number;
  hidesStores: boolean;
  sharesSm: boolean;
}

export function workloadOf(problem: Problem, choice: Choice, footprint: Footprint, target: GpuTarget): Workload {
  const { kernel, clusterM, clusterN, clusterK, slices } = choice;
  const { tileM, tileN, units, places, packedBytes, partialBytes } = footprint;
  const { out, dtype, batchShape } = problem;
  const [rows, cols] = [Math.min(tileM, problem.m), Math.min(tileN, problem.n)];
  const depthBytes = Math.min(kernel.tileK, problem.k) * BYTES[dtype];
  const whole = out.alignment === 16;
  const per = tilesPerBlock(kernel);
  return {
    engine: kernel.family === 'mma' && kernel.realign ? 'realign' : kernel.family === 'wgmma' && kernel.realign ? 'lines' : (kernel.family as Engine),
    storePath: slices > 1 ? 'words' : out.transposed ? (whole ? 'columns' : 'scattered') : whole ? 'words' : 'halves',
    multiprocessors: target.multiprocessors,
    hertz: target.clockHertz,
    bytesPerSecond: target.bytesPerSecond,
    units: units / per,
    places: places / per,
    blocks: ceilDiv(footprint.kBlocks, clusterK * slices),
    stages: footprint.shared?.stages ?? 1,
    mathCycles: (per * 2 * tileM * tileN * kernel.tileK) / flopsPerCycle(target, kernel.family, dtype),
    loadBytes: per * (rows + cols) * depthBytes,
    l2Bytes: (rows / clusterN + cols / clusterM) * depthBytes * (per > 1 ? Math.sqrt(per) : 1),
    storeBytes: (per * rows * cols * (slices > 1 ? 4 : BYTES[out.dtype])) / clusterK,
    deviceBytes: viewBytes(problem.a, batchShape) + viewBytes(problem.b, batchShape) + viewBytes(out, batchShape),
    packedBytes,
    partialBytes,
    clusterK,
    cluster: clusterK * clusterM * clusterN,
    hidesStores: kernel.family === 'wgmma' && (kernel.pingPong || kernel.deferStores || choice.resident > 1),
    sharesSm: choice.resident > 1,
  };
}
