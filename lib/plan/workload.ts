/** What a choice asks of each part of a GPU, as counts. The cost model puts a price on them. */
import { BYTES, sumDType } from '../dtype';
import { ceilDiv, roundUp } from '../math';
import type { Problem } from '../problem';
import { isHopper, tilesPerBlock, usesTensorCores, type Kernel } from './catalogue';
import type { Choice } from './choice';
import type { Footprint } from './footprint';
import { needsPacking, type Side } from './packing';
import { flopsPerCycle, type GpuTarget } from './target';
import { holdsWholeWords, viewBytes } from './view';
import { scaleStepsOf } from './wgmma';

/** Kernels whose costs have the same prices. */
export type Engine =
  | 'wgmma'
  | 'wgmmaRealign'
  | 'narrow'
  | 'narrowWeights'
  | 'packed'
  | 'split'
  | 'splitRealign'
  | 'dmma'
  | 'wide'
  | 'mma'
  | 'mmaRealign'
  | 'warp'
  | 'simt'
  | 'direct'
  | 'dot';
/** The ways in which kernels/store writes a tile. */
export type StorePath =
  | 'words'
  | 'shifted'
  | 'columns'
  | 'scattered'
  | 'quads'
  | 'elements'
  | 'pairs'
  | 'singles'
  | 'alternate'
  | 'rows';

export interface Workload {
  kernel: string;
  engine: Engine;
  storePath: StorePath;
  /** Whether another tile's main loop runs while a tile is stored. */
  hidesStores: boolean;
  /** Thread blocks' worth of work, how many run at once, and how many of those share a multiprocessor. */
  units: number;
  places: number;
  resident: number;
  /** Whether a block needs all the registers of a multiprocessor, and so cannot start beside a helper. */
  exclusive: boolean;
  /** Blocks of K in each unit, and how many are in flight. */
  blocks: number;
  stages: number;
  /** For one block of K: cycles at the data sheet's rate, and bytes. */
  mathCycles: number;
  loadBytes: number;
  fragmentBytes: number;
  /** Loaded from rows that do not start on a cache line, on a sector, and on 16 bytes. */
  offLineBytes: number;
  offSectorBytes: number;
  offWordBytes: number;
  /** Of TMA boxes that hang over the edge of M or N. */
  edgeBytes: number;
  /** The share of the loads that multicast leaves to this unit. */
  fetchedShare: number;
  /** Of each unit. */
  storeBytes: number;
  storeRuns: number;
  /** Instructions of the epilogue, over those that a multiprocessor issues in a cycle. */
  epilogueCycles: number;
  warpStoreBytes: number;
  /** That TMA fills with zeros, beyond K. */
  zeroBytes: number;
  clusterSumBytes: number;
  cluster: number;
  /** Cycles that device memory needs at its peak rate. */
  readCycles: number;
  /** Of operands that several clusters miss in L2 at once. */
  rereadCycles: number;
  writeCycles: number;
  packCycles: number;
  partialCycles: number;
  slices: number;
  /** Whether the sum of the slices is written across its rows. */
  turnsPartials: boolean;
  multiprocessors: number;
}

/** wgmma takes TF32 only K-major, and turning `b` in shared memory slows it by this factor. */
const TURNED_TF32 = 1.3;

/** And FP8 is slowed by this one where neighbouring columns have different scales in each block of K. */
const OWN_COLUMN_SCALES = 1.5;

function slowdownOf(problem: Problem, kernel: Kernel): number {
  const { format, precision, b, bAnnex } = problem;
  if (engineOf(kernel) === 'split' && precision === 'tf32' && !b.transposed && !kernel.kMajorB)
    return TURNED_TF32;
  const ownScales = bAnnex && bAnnex.rows > 1 && bAnnex.free % 128 !== 0;
  return format === 'fp8' && ownScales && scaleStepsOf(problem) ? OWN_COLUMN_SCALES : 1;
}

function engineOf(kernel: Kernel): Engine {
  if (kernel.family === 'narrow' && kernel.formats?.[0].startsWith('weights')) return 'narrowWeights';
  return ('realign' in kernel && kernel.realign ? `${kernel.family}Realign` : kernel.family) as Engine;
}

function storePathOf({ out }: Problem, { kernel, slices }: Choice): StorePath {
  const words = holdsWholeWords(out);
  const rows = slices > 1 || (words && !out.transposed);
  const wideRows = out.colStride === 1 && BYTES[out.dtype] > 2;
  if (!usesTensorCores(kernel)) return rows ? 'quads' : 'elements';
  const staged = kernel.family === 'split' && kernel.blocksPerSm === 1;
  if (staged && rows) return 'words';
  const spansLines = kernel.family === 'wide' && kernel.warpN * BYTES[out.dtype] >= 128;
  if ((staged || spansLines) && wideRows && !rows) return 'rows';
  if ('pieces' in kernel) return rows ? 'pairs' : out.transposed ? 'singles' : 'alternate';
  if (slices > 1 || wideRows) return rows && isHopper(kernel) && kernel.tileN >= 32 ? 'words' : 'rows';
  if (BYTES[out.dtype] > 2) return 'scattered';
  if (words) return out.transposed ? 'columns' : 'words';
  return out.colStride === 1 ? 'shifted' : 'scattered';
}

/** Rows and columns of a tile whose operands are read from shared memory together, and those that one warp stores. */
function partsOf(kernel: Kernel): [number, number, number, number] {
  const { tileM, tileN } = kernel;
  if ('warpM' in kernel) return [kernel.warpM, kernel.warpN, kernel.warpM, kernel.warpN];
  if (isHopper(kernel)) return [64, tileN, tileM / (kernel.pingPong ? 4 : 4 * kernel.consumers), tileN];
  if (kernel.family === 'simt')
    return [kernel.threadM, kernel.threadN, 4 * kernel.threadM, 8 * kernel.threadN];
  return [tileM, tileN, tileM, tileN];
}

/** Whether a `dot` entry takes its fast path. */
function loadsQuads({ a, b, n, k }: Problem, tileN: number): boolean {
  const aligned = a.alignment === 16 && b.alignment === 16 && k % 4 === 0;
  return aligned && !a.transposed && n >= tileN && (b.transposed || tileN % 4 === 0);
}

/** For each element. The special function unit is 8 times slower than the rest, and so is a load that is not coalesced. */
function epilogueInstructions({ activation, bias, c, gated }: Problem): number {
  const addends = (bias ? 2 : 0) + (c ? (c.transposed ? 32 : 12) : 0);
  return addends * (gated ? 2 : 1) + (activation ? (activation === 'relu' ? 1 : 16) : 0);
}

export function workloadOf(
  problem: Problem,
  choice: Choice,
  footprint: Footprint,
  target: GpuTarget,
): Workload {
  const { kernel, clusterM, clusterN, clusterK, slices } = choice;
  const { tileM, tileN, tileRows, tileCols, kBlocks, resident } = footprint;
  const { m, n, k, a, b, out, dtype, batchShape } = problem;
  const tiles = tilesPerBlock(kernel);
  const [rows, cols] = [Math.min(tileM, m), Math.min(tileN, n)];
  const [aSize, bSize] = [kernel.aBits, kernel.bBits].map((bits) => (bits ? bits / 8 : BYTES[dtype]));
  const depth = tiles * kernel.tileK * (isHopper(kernel) ? 1 : Math.min(k / kernel.tileK, 1));
  const wholeBoxes = (extent: number, kMajor: boolean): number =>
    isHopper(kernel) && !kMajor ? roundUp(extent, kernel.tileK) : extent;
  const together = kernel.paired ? 2 : 1;
  const [aBytes, bBytes] = [
    wholeBoxes(rows, !a.transposed) * depth * aSize,
    wholeBoxes(cols, b.transposed) * depth * bSize * together,
  ];
  const isOff = (side: Side, bytes: number): boolean => {
    const { transposed, colStride, rowStride, misalignment, dtype } = problem[side];
    const pitch = (transposed ? colStride : rowStride) * BYTES[dtype];
    return !needsPacking(kernel, problem, side) && (pitch + misalignment) % bytes !== 0;
  };
  const off = (bytes: number): number => (isOff('a', bytes) ? aBytes : 0) + (isOff('b', bytes) ? bBytes : 0);
  const engine = engineOf(kernel);
  const storePath = storePathOf(problem, choice);
  const memoryCycles = (bytes: number): number => (bytes / target.bytesPerSecond) * target.clockHertz;
  const taps = problem.patches ? k / problem.patches.tapDepth : 1; // that read each pixel
  const [aCycles, bCycles] = [viewBytes(a, batchShape) / taps, viewBytes(b, batchShape)].map(memoryCycles);
  const [partM, partN, warpRows, warpCols] = partsOf(kernel);
  const resultBytes = BYTES[slices > 1 ? sumDType(dtype) : out.dtype];
  return {
    kernel: kernel.patches ? kernel.name.replace('_conv', '') : kernel.name,
    engine,
    storePath,
    hidesStores: resident > 1 || (isHopper(kernel) && kernel.pingPong),
    units: ceilDiv(footprint.units, tiles),
    places: footprint.places / tiles,
    resident,
    exclusive: kernel.blocksPerSm === 1,
    blocks: (problem.gated ? 2 / together : 1) * ceilDiv(kBlocks, clusterK * slices),
    stages: footprint.shared?.stages ?? (kernel.family === 'wide' ? kernel.stages : 1),
    mathCycles:
      (slowdownOf(problem, kernel) * (tiles * 2 * tileM * tileN * together * kernel.tileK)) /
      flopsPerCycle(target, kernel, dtype),
    loadBytes: aBytes + bBytes,
    fragmentBytes: tiles * tileM * tileN * ((together * bSize) / partM + aSize / partN) * kernel.tileK,
    // A `dot` tile takes less than a line from each row of an MN-major operand.
    offLineBytes:
      kernel.family === 'dot' && (a.transposed || !b.transposed)
        ? 8 * ((a.transposed ? aBytes / tileM : 0) + (b.transposed ? 0 : bBytes / tileN))
        : off(128),
    offSectorBytes: off(32),
    offWordBytes: kernel.family === 'dot' && !loadsQuads(problem, tileN) ? aBytes + bBytes : off(16),
    edgeBytes:
      isHopper(kernel) && !kernel.realign
        ? ((a.transposed && m % kernel.tileK ? 1 / tileRows : 0) +
            (!b.transposed && n % kernel.tileK ? 1 / tileCols : 0)) *
          kernel.tileK *
          depth *
          aSize
        : 0,
    fetchedShare: (aBytes / clusterN + bBytes / clusterM) / Math.max(aBytes + bBytes, 1),
    storeBytes: (tiles * (m / tileRows) * (n / tileCols) * resultBytes) / clusterK,
    epilogueCycles: slices > 1 ? 0 : (tiles * tileM * tileN * epilogueInstructions(problem)) / 128 / clusterK,
    warpStoreBytes: Math.min(warpRows, rows) * Math.min(warpCols, cols) * resultBytes,
    zeroBytes: isHopper(kernel)
      ? (((a.transposed ? aBytes : 0) + (b.transposed ? 0 : bBytes)) * (kBlocks - k / kernel.tileK)) /
        (clusterK * slices)
      : 0,
    storeRuns: (tiles * (out.transposed && slices === 1 ? cols : rows)) / clusterK,
    clusterSumBytes: clusterK > 1 ? Math.min(tileM, 16 * ceilDiv(m, 16)) * tileN * 4 : 0,
    cluster: clusterK * clusterM * clusterN,
    readCycles: aCycles + bCycles,
    rereadCycles: aCycles * (1 - clusterN / tileCols) + bCycles * (1 - clusterM / tileRows),
    writeCycles: memoryCycles(viewBytes(out, batchShape)),
    packCycles: memoryCycles(footprint.packedBytes),
    partialCycles: memoryCycles(footprint.partialBytes),
    slices,
    turnsPartials: out.transposed && m > 1 && n > 1,
    multiprocessors: target.multiprocessors,
  };
}
