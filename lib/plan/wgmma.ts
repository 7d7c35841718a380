/** Shared memory and TMA boxes of the Hopper families (kernels/mainloop/persistent.cuh). */
import { BYTES } from '../dtype';
import { ceilDiv, clamp, roundUp } from '../math';
import type { Problem } from '../problem';
import { isSparseEntry, type HopperKernel, type Kernel } from './catalogue';
import type { Choice } from './choice';
import type { SharedLayout, Step } from './step';
import { asStored, holdsWholeWords, ownBatchShape, type View } from './view';

export const TMA_BATCH_AXES = 3;
const MAX_STAGES = 16;
const SHORT_BLOCKS = 8;
const CONTROL_BYTES = 1024;
const ROW_BYTES = 128;
const STRIP_ROWS = 16;
export const STAGING_BUFFER_BYTES = STRIP_ROWS * ROW_BYTES;

interface Boxes {
  lineBytes: number;
  boxRows: number;
  boxes: number;
  lastStart: number;
  /** That arrive in each stage, from all the sharing blocks. */
  bytes: number;
  /** From the first of those to the last. */
  span: number;
  /** That wgmma reads. */
  reach: number;
}

/**
 * An operand smaller than the tile is loaded only as far as it goes. wgmma then reads whatever follows it in
 * shared memory, which affects only outputs that are never stored.
 */
function boxesOf(
  kMajor: boolean,
  extent: number,
  tile: number,
  depth: number,
  sharers: number,
  lineBytes = ROW_BYTES,
  lineStep = 1,
): Boxes {
  const needed = Math.min(extent, tile);
  if (kMajor) {
    const boxRows = sharers === 1 ? needed : roundUp(needed / sharers, 8);
    const lastStart = extent > tile ? Math.max(roundUp(extent, lineStep) - boxRows * sharers, 0) : 0;
    const leadingRows = Math.max(roundUp(extent, tile) - tile - lastStart, 0);
    return {
      lineBytes,
      boxRows,
      boxes: 1,
      lastStart,
      bytes: boxRows * sharers * lineBytes,
      span: boxRows * sharers * lineBytes,
      reach: (leadingRows + tile) * lineBytes,
    };
  }
  const boxes = ceilDiv(needed, depth);
  return {
    lineBytes,
    boxRows: depth / sharers,
    boxes,
    lastStart: extent - 1,
    bytes: boxes * depth * ROW_BYTES,
    span: boxes * depth * ROW_BYTES,
    reach: roundUp(tile, depth) * ROW_BYTES,
  };
}

function operandBoxes(
  { a, b, out }: Pick<Problem, 'a' | 'b' | 'out'>,
  { kernel, clusterM, clusterN }: Choice,
): [Boxes, Boxes] {
  const depth = widens(kernel) ? 64 : kernel.tileK;
  const columns = boxesOf(kernel.kMajorB || b.transposed, b.cols, kernel.tileN, depth, clusterM);
  const [count, before] = [columnTiles(kernel), (columnTiles(kernel) - 1) * kernel.tileN * ROW_BYTES];
  const lineBytes = kernel.aBits === 4 ? kernel.tileK / 2 : ROW_BYTES;
  const lineStep = rowsReadTogether(kernel);
  return [
    boxesOf(
      !!kernel.formats || !a.transposed,
      out.rows,
      kernel.tileM,
      kernel.tileK,
      clusterN,
      lineBytes,
      lineStep,
    ),
    { ...columns, bytes: columns.bytes * count, span: before + columns.span, reach: before + columns.reach },
  ];
}

/** The warps of a `split` entry keep within the rows of `a`, which must therefore come in whole strips. */
function rowsReadTogether({ family }: Kernel): number {
  return family === 'split' ? STRIP_ROWS : 1;
}

/** Whether `a` has fewer bits than `b`. It is then usually the weights, and the output is transposed. */
function widens({ aBits = 16, bBits = 16 }: Kernel): boolean {
  return aBits < bBits;
}

/** The tiles of `b` that follow each other in a stage (TmaColumns of kernels/mainloop/tma_producer.cuh). */
function columnTiles(kernel: Kernel): number {
  return kernel.paired ? 2 : widens(kernel) ? kernel.tileK / 64 : 1;
}

/** Others store from registers. FP32 stages are large, and leave no room where blocks share a multiprocessor. */
function hasStaging({ family, blocksPerSm }: HopperKernel): boolean {
  return family === 'wgmma' || family === 'narrow' || (family === 'split' && blocksPerSm === 1);
}

function storesByTma(out: View, kernel: HopperKernel): boolean {
  if (
    !hasStaging(kernel) ||
    kernel.grouped ||
    widens(kernel) ||
    (kernel.family === 'split' && out.dtype !== 'f32')
  )
    return false;
  return holdsWholeWords(out) && !out.transposed && kernel.tileN * BYTES[out.dtype] >= ROW_BYTES;
}

/** Of the scales or the pattern in a stage (kernels/mainloop/annex.cuh). */
export function annexBytes(kernel: Kernel, scaleSteps = 1): number {
  const { tileM, tileN, tileK, aBits, bBits } = kernel;
  if (isSparseEntry(kernel)) return 16 * tileM;
  return (
    4 * (aBits === bBits ? tileM + tileN : ((widens(kernel) ? tileM : tileN) * tileK) / (32 * scaleSteps))
  );
}

/** Steps of 32 along K after which a kernel scales its sums, or 0 if only the epilogue does. */
export function scaleStepsOf({ format, k, aAnnex, bAnnex }: Problem): number {
  const depth = Math.min(aAnnex?.depth ?? k, bAnnex?.depth ?? k);
  if (format === 'weights8' || format === 'weights4') return depth < k && depth % 128 !== 0 ? 1 : 4;
  return format === 'int8Blocks' || (format === 'fp8' && depth < k) ? 4 : 0;
}

function layOutStage(
  problem: Problem,
  kernel: HopperKernel,
  a: Boxes,
  b: Boxes,
): Pick<SharedLayout, 'stageBytes' | 'bOffset' | 'annexOffset' | 'loadBytes'> {
  const bOffset = roundUp(a.bytes, Math.max(rowsReadTogether(kernel) * ROW_BYTES, 1024));
  if (kernel.family === 'split') {
    // After b's lines come its scales or its third pieces (kernels/mainloop/split_converter.cuh).
    const lineBytes = roundUp(kernel.tileN, 32) * ROW_BYTES;
    const moreBytes = [0, roundUp(16 + 8 * kernel.tileN, 1024), lineBytes][kernel.pieces - 1];
    return { bOffset, stageBytes: bOffset + lineBytes + moreBytes, loadBytes: a.bytes + b.bytes };
  }
  const lineBytes = bOffset + roundUp(b.span, 1024);
  if (kernel.realign)
    return { bOffset, stageBytes: lineBytes + roundUp(lineBytes / 8, 1024), loadBytes: lineBytes };
  const scaleSteps = scaleStepsOf(problem);
  const annex = problem.format === 'sparse' || scaleSteps ? roundUp(annexBytes(kernel, scaleSteps), 1024) : 0;
  const loadBytes = (kernel.grouped ? 0 : a.bytes) + b.bytes;
  return { bOffset, annexOffset: lineBytes, stageBytes: lineBytes + annex, loadBytes };
}

/** Gives as many stages as fit `budget` and as a block has `loads`. Undefined if too few fit. */
export function layOutWgmma(
  problem: Problem,
  kernel: HopperKernel,
  choice: Choice,
  budget: number,
  loads: number,
): { shared: SharedLayout; bytes: number } | undefined {
  const [a, b] = operandBoxes(problem, choice);
  if (widens(kernel) && b.boxRows * choice.clusterM > kernel.tileN) return undefined; // boxes would overlap
  const stage = layOutStage(problem, kernel, a, b);
  const { bOffset, stageBytes } = stage;
  const lastPiece = kernel.family === 'split' && kernel.pieces === 3 ? (stageBytes + bOffset) / 2 : bOffset;
  const warps = kernel.consumers === 1 ? Math.min(4, ceilDiv(problem.m, STRIP_ROWS)) : 4 * kernel.consumers;
  const inbox = inboxBytes(
    warps,
    ((kernel.gated ? 2 : 1) * kernel.tileM * kernel.tileN) / (4 * kernel.consumers),
    choice.clusterK,
  );
  const wanted = clamp(loads, 2, MAX_STAGES);
  const fit = (buffers: number): { stages: number; warpStagingBytes: number; tailBytes: number } => {
    const warpStagingBytes = buffers * STAGING_BUFFER_BYTES;
    const tailBytes = Math.max(
      warps * warpStagingBytes + inbox,
      Math.max(a.reach, lastPiece + b.reach) - stageBytes,
    );
    const stages = Math.min(wanted, Math.floor((budget - CONTROL_BYTES - tailBytes) / stageBytes));
    return { stages, warpStagingBytes, tailBytes };
  };

  // With a short K, stores in flight are worth more than stages.
  const kBlocks = ceilDiv(problem.k, kernel.tileK);
  const deep =
    kBlocks <= SHORT_BLOCKS && loads > kBlocks && storesByTma(problem.out, kernel) ? fit(4) : undefined;
  const { stages, warpStagingBytes, tailBytes } =
    deep && deep.stages >= (kBlocks > 4 ? 4 : 3)
      ? deep
      : fit(!hasStaging(kernel) ? 0 : widens(kernel) && kernel.tileN <= 128 ? 1 : 2);
  if (stages < Math.min(wanted, 3)) return undefined;
  const stagingOffset = CONTROL_BYTES + stages * stageBytes;
  const shared = {
    ...stage,
    stages,
    stagingOffset,
    warpStagingBytes,
    partialsOffset: stagingOffset + warps * warpStagingBytes,
  };
  return { shared, bytes: stagingOffset + tailBytes };
}

/** Shared memory in which a block receives the partial sums that it owns (kernels/cluster_sum.cuh). */
export function inboxBytes(warps: number, sumsPerWarp: number, clusterK: number): number {
  return ceilDiv(warps, clusterK) * (clusterK - 1) * sumsPerWarp * 4;
}

/** The step's views with their tensor maps. An output that TMA cannot write gets none. */
export function withTensorMaps(
  views: Pick<Problem, 'a' | 'b' | 'out'>,
  batchShape: readonly number[],
  kernel: HopperKernel,
  choice: Choice,
): Pick<Step, 'a' | 'b' | 'out'> {
  const mapped = (
    view: View,
    { lineBytes, boxRows, boxes, lastStart }: Omit<Boxes, 'bytes' | 'span' | 'reach'>,
    streams = false,
  ): View => {
    const { rows, cols, rowStride, batchStrides, dtype } = asStored(view);
    const pad = (values: readonly number[], value: number): number[] =>
      Array.from({ length: TMA_BATCH_AXES }, (_, axis) => values[axis] ?? value);
    const extents = [cols, rows, ...pad(ownBatchShape(view, batchShape), 1)];
    const strideBytes = [rowStride, ...pad(batchStrides, 0)].map((stride) => stride * BYTES[dtype] || 16);
    return {
      ...view,
      tma: {
        extents,
        strideBytes,
        lineBytes,
        boxRows,
        boxes,
        lastStart,
        streams,
        // Wider fills of L2 help, except the deep rings of 16-bit kernels, which ask for the next line in time.
        promotion: strideBytes[0] % 256 === 0 && !(streams && BYTES[dtype] <= 2) ? 3 : 2,
      },
    };
  };
  const { out } = views;
  const [a, b] = operandBoxes(views, choice);
  const readOnce = (view: View, otherExtent: number, covered: number): boolean =>
    !kernel.grouped && !kernel.patches && otherExtent <= covered && !view.batchStrides.includes(0);
  return {
    a:
      kernel.realign || kernel.grouped
        ? views.a
        : mapped(views.a, a, readOnce(views.a, out.cols, kernel.tileN * choice.clusterN)),
    b: kernel.realign
      ? views.b
      : mapped(views.b, b, readOnce(views.b, out.rows, kernel.tileM * choice.clusterM)),
    out: storesByTma(out, kernel)
      ? mapped(out, { lineBytes: ROW_BYTES, boxRows: STRIP_ROWS, boxes: 1, lastStart: 0 })
      : out,
  };
}
