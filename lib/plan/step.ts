/** One kernel launch, as native/program.cpp reads it. kernels/params.h explains the fields. */
import { failure } from '../errors';
import { MAX_EXTENT } from '../layout';
import { ceilDiv, clamp, product } from '../math';
import type { Patches } from './patches';
import type { Annex, View } from './view';

export const ACTIVATIONS = ['relu', 'gelu', 'geluTanh', 'silu'] as const;
export type Activation = (typeof ACTIVATIONS)[number];

/** The order in which a program takes its tensors. */
export const Slot = {
  out: 0,
  a: 1,
  b: 2,
  c: 3,
  bias: 4,
  aAnnex: 5,
  bAnnex: 6,
  offsets: 7,
  rows: 8,
  scratch: 9,
} as const;

export const MAX_BATCH_AXES = 7;

export interface Schedule {
  tiles: number;
  batchTiles: number;
  bandTiles: number;
  bandRows: number;
  lastBandRows: number;
  lastBand: number;
  tileCols: number;
  batches: number;
  sliceBlocks: number;
  longSlices: number;
  clusterM: number;
  clusterN: number;
  clusterK: number;
  tileM: number;
  tileN: number;
}

export interface SharedLayout {
  stages: number;
  stageBytes: number;
  bOffset: number;
  annexOffset?: number;
  loadBytes: number;
  stagingOffset: number;
  warpStagingBytes: number;
  partialsOffset: number;
}

export interface RepackJob {
  words: number;
  blocks: number;
  elementBytes: number;
  rowWords: number;
  rows: number;
}

export interface Pass {
  quads?: boolean;
  multiplies?: boolean;
  causal?: boolean;
  centres?: boolean;
  measures?: boolean;
  applies?: boolean;
  keeps?: number;
  room?: number;
}

export interface Step {
  kernel: string;
  blocks: number;
  threads: number;
  sharedBytes: number;
  schedule: Schedule;
  batchShape: readonly number[];
  out: View;
  a?: View;
  b?: View;
  c?: View;
  bias?: View;
  offsets?: View;
  rows?: View;
  aAnnex?: Annex;
  bAnnex?: Annex;
  integerSums?: boolean;
  scaleSteps?: number;
  team?: number;
  pass?: Pass;
  patches?: Patches;
  gated?: boolean;
  /** Present on the steps that take alpha and beta: in a product, the one that applies the epilogue. */
  activation?: Activation | 'none';
  /** Whether `a` and `b` are rounded to 11 bits. */
  tf32?: boolean;
  shared?: SharedLayout;
  prefetchBlocks?: number;
  earlyBlocks?: number;
  repack?: RepackJob[];
  seed?: number;
}

export interface Steps {
  steps: Step[];
  scratchBytes: number;
  /** That they write of their output's storage. */
  outBytes: number;
  /** Whether they read indices that the host has not seen. */
  checks?: boolean;
}

export const NO_STEPS: Steps = { steps: [], scratchBytes: 0, outBytes: 0 };

export interface Tiling {
  tileM: number;
  tileN: number;
  /** Tile rows in a band; 1 is row-major order. */
  band?: number;
  kBlocks?: number;
  slices?: number;
  clusterM?: number;
  clusterN?: number;
  clusterK?: number;
}

export function makeSchedule(rows: number, cols: number, batches: number, tiling: Tiling): Schedule {
  const {
    tileM,
    tileN,
    band = 1,
    kBlocks = 0,
    slices = 1,
    clusterM = 1,
    clusterN = 1,
    clusterK = 1,
  } = tiling;
  const [tileRows, tileCols] = [ceilDiv(rows, tileM * clusterM), ceilDiv(cols, tileN * clusterN)];
  const tiles = tileRows * tileCols * batches * slices;
  if (tiles * clusterM * clusterN * clusterK > MAX_EXTENT) {
    throw failure(
      'ERR_SHAPE',
      `one operation covers at most ${MAX_EXTENT} tiles, and this one has ${tiles}; work in slices`,
    );
  }
  const bandRows = ceilDiv(tileRows, clamp(Math.round(tileRows / band), 1, tileRows));
  const lastBand = ceilDiv(tileRows, bandRows) - 1;
  const parts = slices * clusterK;
  return {
    tiles,
    batchTiles: tileRows * tileCols,
    bandTiles: bandRows * tileCols,
    bandRows,
    lastBandRows: tileRows - lastBand * bandRows,
    lastBand,
    tileCols,
    batches,
    sliceBlocks: Math.floor(kBlocks / parts),
    longSlices: kBlocks % parts,
    clusterM,
    clusterN,
    clusterK,
    tileM,
    tileN,
  };
}

/** The launch of a helper that has a thread for each tile of `rows` × `cols` in each matrix. */
export function threadPerTile(
  helper: Tiling & { name: string; threads: number },
  { rows, cols }: Pick<View, 'rows' | 'cols'>,
  batchShape: readonly number[],
): Omit<Step, 'out'> {
  const { name, threads } = helper;
  const schedule = makeSchedule(rows, cols, product(batchShape), helper);
  return {
    kernel: name,
    blocks: ceilDiv(schedule.tiles, threads),
    threads,
    sharedBytes: 0,
    schedule,
    batchShape,
  };
}
