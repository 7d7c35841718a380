/** What a choice takes of the device: blocks, shared memory and scratch. Both costing and lowering start here. */
import { BYTES, sumDType } from '../dtype';
import { MAX_EXTENT } from '../layout';
import { ceilDiv, clamp } from '../math';
import type { Problem } from '../problem';
import { isHopper, isTileBlock, mmaWarps, tilesPerBlock, type Kernel } from './catalogue';
import type { Choice } from './choice';
import { packedBytes } from './packing';
import { scratchPitch } from './scratch';
import { fixedSharedBytes } from './stages';
import { MAX_BATCH_AXES, type SharedLayout } from './step';
import type { Target } from './target';
import { inboxBytes, layOutWgmma, STAGING_BUFFER_BYTES, TMA_BATCH_AXES } from './wgmma';

export interface Footprint {
  tileM: number;
  tileN: number;
  /** Tiles along M and N, padded to whole clusters. */
  tileRows: number;
  tileCols: number;
  /** Of the whole of K. */
  kBlocks: number;
  /** Tiles times parts of K. */
  units: number;
  /** Units that the device runs at once. */
  places: number;
  /** Blocks on each multiprocessor. */
  resident: number;
  sharedBytes: number;
  shared?: SharedLayout;
  /** Of operands that must first be copied to aligned rows. */
  packedBytes: number;
  /** Of the partial sums of slices. */
  partialBytes: number;
}

/** Shared memory that the driver keeps for each block. */
const RESERVED_BYTES = 1024;
/**
 * The share of the device that clusters of each size can fill. A cluster lies within one group of multiprocessors,
 * and the groups of a Hopper card differ in size, and from card to card.
 */
const CLUSTERED_SHARE: Record<number, number> = { 1: 1, 2: 1, 3: 0.91, 4: 0.91, 6: 0.81, 8: 0.91 };

/** `problem` is already swapped if the choice says so. Undefined if the choice does not fit. */
export function footprintOf(problem: Problem, choice: Choice, target: Target): Footprint | undefined {
  const { kernel, clusterM, clusterN, clusterK, slices, resident } = choice;
  const { m, n, k, batches, batchShape, groups } = problem;
  const halves = problem.gated ? 2 : 1;
  const axes = batchShape.length + (slices > 1 ? 1 : 0);
  if (axes > (isHopper(kernel) ? TMA_BATCH_AXES : MAX_BATCH_AXES)) return undefined;

  const { tileM, tileN } = target.kind === 'cpu' ? cpuTile(problem, kernel, target.threads) : kernel;
  // How the experts share the rows is not known yet: each may end with a tile that is not full.
  const tileRows = groups
    ? Math.min(Math.floor(m / tileM) + batches + 1, m)
    : ceilDiv(m, tileM * clusterM) * clusterM;
  const tileCols = ceilDiv(n, tileN * clusterN) * clusterN;
  // One more unit checks their offsets (kernels/entry.cuh).
  const tiles = tileRows * tileCols;
  const units = groups ? tiles && tiles + 1 : tiles * batches * slices * clusterK;
  if (units > MAX_EXTENT) return undefined;

  const sums = sumDType(problem.dtype);
  const footprint: Footprint = {
    tileM,
    tileN,
    tileRows,
    tileCols,
    kBlocks: ceilDiv(k, kernel.tileK),
    units,
    places: 0,
    resident: 1,
    sharedBytes: fixedSharedBytes(kernel),
    packedBytes: packedBytes(kernel, problem, 'a') + packedBytes(kernel, problem, 'b'),
    partialBytes: slices > 1 ? slices * batches * m * scratchPitch(n, sums) * BYTES[sums] : 0,
  };
  if (target.kind === 'cpu') return { ...footprint, places: target.threads };

  if (isHopper(kernel)) {
    const budget = Math.min(target.sharedBytesPerBlock, target.sharedBytesPerSm / resident - RESERVED_BYTES);
    const loads =
      (kernel.paired ? 1 : halves) *
      ceilDiv(footprint.kBlocks, slices * clusterK) *
      ceilDiv(units, target.multiprocessors * resident);
    const layout = layOutWgmma(problem, kernel, choice, budget, loads);
    if (!layout) return undefined;
    footprint.shared = layout.shared;
    footprint.sharedBytes = layout.bytes;
  } else if (isTileBlock(kernel)) {
    const barrierBytes = clusterK > 1 ? 128 : 0;
    const partialsOffset = footprint.sharedBytes + barrierBytes;
    footprint.shared = {
      stages: kernel.stages,
      stageBytes: 0,
      bOffset: 0,
      loadBytes: 0,
      stagingOffset: 0,
      warpStagingBytes: STAGING_BUFFER_BYTES,
      partialsOffset,
    };
    footprint.sharedBytes =
      partialsOffset + inboxBytes(mmaWarps(kernel), halves * kernel.warpM * kernel.warpN, clusterK);
  }
  if (footprint.sharedBytes > target.sharedBytesPerBlock) return undefined;
  const fitting = Math.floor(target.sharedBytesPerSm / (footprint.sharedBytes + RESERVED_BYTES));
  if (Math.min(fitting, kernel.blocksPerSm) > resident) return undefined; // another choice is the same
  footprint.resident = clamp(fitting, 1, resident);
  const cluster = clusterM * clusterN * clusterK;
  const blocks = target.multiprocessors * footprint.resident * CLUSTERED_SHARE[cluster];
  footprint.places = Math.max(Math.floor(blocks / cluster), 1) * cluster * tilesPerBlock(kernel);
  // K is split to fill the device, so a split that overfills it is of no use.
  // Some cards hold one more cluster of 6, which tuning can find.
  return clusterK > 1 && units > footprint.places + (clusterK === 6 ? 6 : 0) ? undefined : footprint;
}

/** Equal tiles, as large as keep every thread busy, in whole micro-tiles of any instruction set. */
function cpuTile(problem: Problem, largest: Kernel, threads: number): { tileM: number; tileN: number } {
  const [m, n, batches] = [
    problem.groups ? problem.m / problem.batches : problem.m,
    problem.n,
    problem.batches,
  ].map((extent) => Math.max(extent, 1));
  let [rows, cols] = [ceilDiv(m, largest.tileM), ceilDiv(n, largest.tileN)];
  const busy = (tiles: number): boolean => tiles / (ceilDiv(tiles, threads) * threads) > 0.85;
  while (!busy(rows * cols * batches) && Math.max(m / rows, n / cols) > 64) {
    if (m / rows > n / cols) rows++;
    else cols++;
  }
  return {
    tileM: problem.groups ? Math.min(ceilDiv(m, rows * 6) * 12, largest.tileM) : ceilDiv(m, rows * 12) * 12,
    tileN: ceilDiv(n, cols * 32) * 32,
  };
}
