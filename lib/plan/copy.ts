/** Plans for copies and conversions, on their own or around a product. */
import { BYTES } from '../dtype';
import { MAX_EXTENT } from '../layout';
import { ceilDiv, product } from '../math';
import { extentsOf, frameOf, viewsIn } from './axes';
import { HELPERS } from './catalogue';
import { makeSchedule, NO_STEPS, Slot, type RepackJob, type Step, type Steps } from './step';
import type { Target } from './target';
import { holdsWholeWords, matrixView, transposeView, type Placed, type View } from './view';

export interface Copy {
  to: View;
  from: View;
}

export function planCopy(to: Placed, from: Placed, target: Target): Steps {
  if (to.layout.size === 0) return NO_STEPS;
  const frame = frameOf([to, from]);
  const [out, a] = viewsIn(frame, [
    { ...to, slot: Slot.out },
    { ...from, slot: Slot.a },
  ]);
  return {
    steps: [copyStep({ to: out, from: a }, extentsOf(frame.batch), target)],
    scratchBytes: 0,
    outBytes: to.layout.size * BYTES[to.layout.dtype],
  };
}

/** Between dense tensors, of which `to` has the longer last axis. */
export function planPadding(to: Placed, from: Placed, target: Target): Steps {
  const rowsOf = (slot: number, { layout, offset }: Placed): View =>
    matrixView(slot, { layout: layout.reshape([-1, ...layout.shape.slice(-1)]), offset });
  const copy = { to: rowsOf(Slot.out, to), from: rowsOf(Slot.a, from) };
  const step = repackStep([copy], [], target.kind === 'gpu' ? target.multiprocessors : 0);
  return { steps: [step], scratchBytes: 0, outBytes: to.layout.spanBytes };
}

export function copyStep(copy: Copy, batchShape: readonly number[], target: Target): Step {
  if (target.kind === 'gpu' && canRepack(copy, batchShape))
    return repackStep([copy], batchShape, target.multiprocessors);
  const { to, from } = alongDestination(copy);
  const inWords =
    to.dtype === from.dtype && BYTES[to.dtype] <= 4 && holdsWholeWords(to) && holdsWholeWords(from);
  const general =
    to.cols >= 256 && (!from.transposed || to.rows === 1) ? HELPERS.copyRows : HELPERS.copyTiles;
  const kernel =
    target.kind === 'gpu' && inWords && from.transposed && !to.transposed ? HELPERS.turn : general;
  const schedule = makeSchedule(to.rows, to.cols, product(batchShape), kernel);
  return {
    kernel: kernel.name,
    blocks: schedule.tiles,
    threads: kernel.threads,
    sharedBytes: 0,
    schedule,
    batchShape,
    a: from,
    out: to,
  };
}

function alongDestination({ to, from }: Copy): Copy {
  return to.transposed ? { to: transposeView(to), from: transposeView(from) } : { to, from };
}

export function canRepack(copy: Copy, batchShape: readonly number[]): boolean {
  const { to, from } = alongDestination(copy);
  const alongRows = from.alignment > 0 && !from.transposed;
  return (
    to.dtype === from.dtype &&
    to.alignment === 16 &&
    alongRows &&
    repackJob(to, batchShape).words <= MAX_EXTENT
  );
}

/** One launch for one or two copies that pass `canRepack`. */
export function repackStep(
  copies: readonly Copy[],
  batchShape: readonly number[],
  multiprocessors: number,
): Step {
  const turned = copies.map(alongDestination);
  const repack = turned.map(({ to }) => repackJob(to, batchShape));
  const { name, threads } = HELPERS.repack;
  return {
    kernel: name,
    blocks: repack.reduce((sum, job) => sum + job.blocks, 0),
    threads,
    sharedBytes: 0,
    schedule: makeSchedule(1, 1, 1, HELPERS.repack),
    batchShape,
    a: turned[0].from,
    out: turned[0].to,
    b: turned.at(1)?.from,
    c: turned.at(1)?.to,
    repack,
    prefetchBlocks: 6 * multiprocessors,
  };
}

function repackJob({ dtype, rows, cols }: View, batchShape: readonly number[]): RepackJob {
  const rowWords = ceilDiv(cols * BYTES[dtype], 16);
  const words = rowWords * rows * product(batchShape);
  return { words, blocks: ceilDiv(words, HELPERS.repack.tileN), elementBytes: BYTES[dtype], rowWords, rows };
}
