/** From a choice to its launches: packing and conversions, the product, the sum of slices, a last conversion. */
import { isKernelDType, sumDType, type DType } from '../dtype';
import { ceilDiv } from '../math';
import type { Problem } from '../problem';
import { HELPERS, isHopper, isTileBlock, mmaWarps, tilesPerBlock } from './catalogue';
import type { Choice } from './choice';
import { copyStep } from './copy';
import type { Footprint } from './footprint';
import { packOperands } from './packing';
import { Scratch } from './scratch';
import { makeSchedule, NO_STEPS, threadPerTile, type Step, type Steps } from './step';
import type { Target } from './target';
import { makeView, ownBatchShape, viewBytes, type View } from './view';
import { scaleStepsOf, withTensorMaps } from './wgmma';

type Epilogue = Pick<Step, 'c' | 'bias' | 'activation' | 'out'>;

export function lower(problem: Problem, choice: Choice, footprint: Footprint, target: Target): Steps {
  const { m, n, batches, batchShape } = problem;
  const scratch = new Scratch();
  const steps: Step[] = [];
  if (m * n * batches === 0) return NO_STEPS;

  // The CPU keeps sums of i8 exact in FP64, and a GPU's kernels write them as they are.
  const sums = problem.dtype === 'i8' && target.kind === 'cpu' ? 'f64' : sumDType(problem.dtype);
  const isKernelType = (dtype: DType): boolean =>
    isKernelDType(dtype, sums) || (dtype === 'i32' && sums === 'f32');
  const outShape = ownBatchShape(problem.out, batchShape);
  const converted = (view: View | undefined): View | undefined => {
    if (!view || isKernelType(view.dtype)) return view;
    const from = makeView({ ...view, rows: view.rowStride ? m : 1, cols: view.colStride ? n : 1 });
    const to = scratch.take(sums, from.rows, from.cols, ownBatchShape(view, batchShape));
    steps.push(copyStep({ to, from }, ownBatchShape(view, batchShape), target));
    return makeView({
      ...to,
      rows: m,
      cols: n,
      rowStride: from.rows > 1 ? to.rowStride : 0,
      colStride: from.cols > 1 ? 1 : 0,
    });
  };
  const out = isKernelType(problem.out.dtype) ? problem.out : scratch.take(sums, m, n, outShape);
  const epilogue: Epilogue = {
    out,
    c: converted(problem.c),
    bias: converted(problem.bias),
    activation: problem.activation ?? 'none',
  };
  const packed = { ...problem, ...packOperands(problem, choice.kernel, target, scratch, steps) };

  if (choice.slices === 1) {
    steps.push(productStep(packed, batchShape, epilogue, choice, footprint));
  } else {
    const sliced = [...batchShape, choice.slices];
    const partials = scratch.take(sums, m, n, sliced);
    steps.push(productStep(packed, sliced, { out: partials }, choice, footprint));
    steps.push({
      ...threadPerTile(HELPERS.reduce, partials, batchShape),
      batchShape: sliced,
      a: partials,
      ...epilogue,
    });
  }
  if (out !== problem.out) steps.push(copyStep({ to: problem.out, from: out }, outShape, target));
  return {
    steps,
    scratchBytes: scratch.bytes,
    outBytes: viewBytes(problem.out, batchShape),
    checks: problem.groups?.checks,
  };
}

function productStep(
  problem: Problem,
  batchShape: readonly number[],
  epilogue: Epilogue,
  choice: Choice,
  footprint: Footprint,
): Step {
  const { m, n, batches, a, b, aAnnex, bAnnex, format, precision, gated, groups, patches } = problem;
  const { kernel, clusterM, clusterN, clusterK, slices } = choice;
  const { tileM, tileN, kBlocks, units, places, shared, sharedBytes } = footprint;
  // The tiles in flight together read least when they form a square.
  const square = Math.sqrt((places * tileN) / tileM) / clusterM;
  const band = tilesPerBlock(kernel) > 1 ? 1 : square;
  const schedule = makeSchedule(m, n, groups ? 1 : batches, {
    tileM,
    tileN,
    band,
    kBlocks,
    slices,
    clusterM,
    clusterN,
    clusterK,
  });
  const step: Step = {
    kernel: kernel.name,
    blocks: ceilDiv(units, tilesPerBlock(kernel)),
    threads: kernel.threads,
    sharedBytes,
    schedule: groups ? { ...schedule, tiles: units, batches } : schedule,
    gated,
    patches,
    offsets: groups?.offsets,
    rows: groups?.rows,
    batchShape,
    a,
    b,
    aAnnex,
    bAnnex,
    integerSums: format === 'int8',
    scaleSteps: scaleStepsOf(problem),
    shared,
    tf32: precision === 'tf32',
    ...epilogue,
  };
  step.prefetchBlocks = units <= places || isHopper(kernel) ? shared?.stages : 0;
  // Starting early delays the next kernel, unless a spare warp or later blocks are there to let it in.
  const spareWarp = isTileBlock(kernel) && kernel.threads > 32 * mmaWarps(kernel);
  step.earlyBlocks = isHopper(kernel)
    ? units
    : spareWarp || units > places
      ? places / tilesPerBlock(kernel)
      : 0;
  if (!isHopper(kernel)) return step;
  const blocks = clusterK > 1 ? units : Math.min(units, places);
  return { ...step, blocks, ...withTensorMaps({ a, b, out: epilogue.out }, batchShape, kernel, choice) };
}
