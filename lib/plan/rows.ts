/** The plans of kernels/between/rows.h, top.h and pick.h. */
import { BYTES, sumDType } from '../dtype';
import { collapseAxes, Layout } from '../layout';
import { ceilDiv, clamp, product, roundUp, roundUpToPowerOfTwo } from '../math';
import { axesOf, extentsOf, viewsIn, type Bound } from './axes';
import { HELPERS } from './catalogue';
import { Scratch } from './scratch';
import { NO_STEPS, Slot, type Pass, type Step, type Steps } from './step';
import type { Target } from './target';
import { entryFor, teamsFor, teamStep, tileToFill } from './teams';
import { makeView, type Placed, type View } from './view';

/** Threads for each multiprocessor: enough to keep memory busy, and enough for the last wave to be short. */
const [BUSY_THREADS, MANY_THREADS] = [512, 8192];
/** That a thread adds one after another, which loses accuracy. */
const MOST_CHUNKS = 256;
/** Sums in the largest State of an operation. */
const STATE_SUMS = 3;
/** Of the elements kept times the threads for a row. With more, sorting is quicker. */
const MOST_PICKS = 256;

/** Views whose columns run along `axis` of the first tensor. With `ownRows`, their rows are the axis before it. */
function rowsAlong(
  axis: number,
  tensors: readonly Bound[],
  ownRows = false,
): { views: View[]; batchShape: number[] } {
  const axes = axesOf(tensors[0].layout.shape, tensors);
  const [cols] = axes.splice(axis, 1);
  const own = ownRows ? axes.splice(-1) : [];
  const [rows, ...batch] = [...own, ...collapseAxes(axes.sort((x, y) => x.strides[0] - y.strides[0]))];
  return { views: viewsIn({ rows, cols, batch }, tensors), batchShape: extentsOf(batch) };
}

function stepsOf(steps: Step[], scratch: Scratch, { layout }: Placed): Steps {
  return { steps, scratchBytes: scratch.bytes, outBytes: layout.size * BYTES[layout.dtype] };
}

/** Takes the output, the operand, and perhaps a `b` and a bias, in their slots. */
export function planRows(
  name: 'softmax' | 'norm',
  tensors: readonly (Placed | undefined)[],
  options: Pass,
  target: Target,
): Steps {
  const bound = [Slot.a, Slot.out, Slot.b, Slot.bias].flatMap((slot) =>
    tensors[slot] ? [{ ...tensors[slot], slot }] : [],
  );
  if (bound[0].layout.size === 0) return NO_STEPS;
  const { views, batchShape } = rowsAlong(-1, bound, options.causal);
  const [a, out] = views;
  const [b, bias] = [Slot.b, Slot.bias].map((slot) => views.find((view) => view.slot === slot));
  const helper = entryFor(name, [a, out], [b, bias], target);
  const teams = teamsFor(helper, [a, out], target);
  // Each tile of a row reads the states of all, and a second launch costs as much as a few chunks.
  const least = Math.max(
    roundUp(a.cols / (32 * teams.team), teams.chunk),
    a.cols <= 4 * teams.chunk ? a.cols : 0,
  );
  const tileN = Math.max(
    tileToFill(teams, a.rows * product(batchShape), a.cols, BUSY_THREADS, target),
    least,
  );
  const step = { ...teamStep(helper, teams, a, batchShape, Math.min(tileN, a.cols)), a, b, bias, out };
  const [scratch, tiles] = [new Scratch(), step.schedule.tileCols];
  const c = tiles > 1 ? scratch.take(sumDType(a.dtype), a.rows, tiles * STATE_SUMS, batchShape) : undefined;
  const phases = c ? [{ measures: true }, { applies: true }] : [{ measures: true, applies: true }];
  const steps = phases.map((phase) => ({ ...step, c, pass: { ...step.pass, ...options, ...phase } }));
  return stepsOf(steps, scratch, bound[1]);
}

/** Takes the output and the operand. */
export function planSum(to: Placed, from: Placed, axis: number, target: Target): Steps {
  const { dtype, shape, strides, size } = to.layout;
  if (size === 0) return NO_STEPS;
  const layout = new Layout(dtype, shape.toSpliced(axis, 0, 1), strides.toSpliced(axis, 0, 0));
  const { views, batchShape } = rowsAlong(axis, [
    { ...from, slot: Slot.a },
    { ...to, layout, slot: Slot.out },
  ]);
  const [scratch, steps] = [new Scratch(), [] as Step[]];
  for (let [a] = views; ;) {
    const helper = entryFor('total', [a], [], target);
    const teams = teamsFor(helper, [a], target);
    const tileN = clamp(
      tileToFill(teams, size, a.cols, MANY_THREADS, target),
      2 * teams.chunk,
      MOST_CHUNKS * teams.chunk,
    );
    const step = teamStep(helper, teams, a, batchShape, Math.min(tileN, Math.max(a.cols, 1)));
    const tiles = step.schedule.tileCols;
    const out =
      tiles > 1
        ? scratch.take(sumDType(a.dtype), a.rows, tiles, batchShape)
        : makeView({ ...views[1], cols: 1 });
    steps.push({ ...step, pass: { ...step.pass, measures: true }, a, out });
    if (tiles === 1) return stepsOf(steps, scratch, to);
    a = out;
  }
}

function pickStep(
  [a, out, c]: View[],
  batchShape: number[],
  keeps: number,
  target: Target,
): Step | undefined {
  const { pick } = HELPERS;
  const teams = teamsFor(pick, [a], target);
  const fitsWarp = teams.team <= 32 && a.cols <= teams.team * pick.tileN;
  if (a.dtype === 'f64' || !fitsWarp || keeps * teams.team > MOST_PICKS) return undefined;
  const step = teamStep(pick, teams, a, batchShape, a.cols);
  return { ...step, pass: { ...step.pass, keeps }, a, out, c };
}

/** Takes the output, which starts with `values` and ends with `indices`, and the operand. */
export function planTop(values: Placed, indices: Placed, from: Placed, target: Target): Steps {
  if (values.layout.size === 0) return NO_STEPS;
  const [keeps] = values.layout.shape.slice(-1);
  const { views, batchShape } = rowsAlong(-1, [
    { ...from, slot: Slot.a },
    { ...values, slot: Slot.out },
    { ...indices, slot: Slot.out, within: true },
  ]);
  const results = views.slice(1).map((view) => makeView({ ...view, cols: keeps }));
  const outBytes = indices.offset + indices.layout.spanBytes;
  const picks = pickStep([views[0], ...results], batchShape, keeps, target);
  if (picks) return { steps: [picks], scratchBytes: 0, outBytes };

  const helper = from.layout.dtype === 'f64' ? HELPERS.top_f64 : HELPERS.top;
  const [scratch, steps] = [new Scratch(), [] as Step[]];
  const [sums, rows] = [sumDType(from.layout.dtype), values.layout.size / keeps];
  const room = Math.max(2 * roundUpToPowerOfTwo(keeps), 64);
  const team = target.kind === 'cpu' ? 1 : clamp(room / 2, 32, helper.threads);
  for (let [a, b]: [View, View?] = [views[0]]; ;) {
    const usual = teamsFor(helper, [a], target);
    const teams =
      target.kind === 'cpu' ? usual : { ...usual, team, chunk: team * helper.tileN, downRows: false };
    const least = roundUp(Math.max(16 * keeps, 4 * teams.chunk), teams.chunk);
    const tileN = Math.max(tileToFill(teams, rows, a.cols, 2 * BUSY_THREADS, target), least);
    const step = teamStep(helper, teams, a, batchShape, Math.min(tileN, a.cols), team);
    const tiles = ceilDiv(a.cols, tileN);
    const [out, c] =
      tiles > 1
        ? ([sums, 'i32'] as const).map((dtype) => scratch.take(dtype, a.rows, tiles * keeps, batchShape))
        : results;
    steps.push({
      ...step,
      sharedBytes: room * 2 * BYTES[sums],
      pass: { ...step.pass, keeps, room },
      a,
      b,
      out,
      c,
    });
    if (tiles === 1) return { steps, scratchBytes: scratch.bytes, outBytes };
    [a, b] = [out, c];
  }
}
