/** The plans of kernels/between/map.h. */
import { BYTES, type DType } from '../dtype';
import { collapseAxes, Layout, type Axis } from '../layout';
import { axesOf, extentsOf, frameOf, viewsIn } from './axes';
import { HELPERS } from './catalogue';
import { NO_STEPS, Slot, type Steps } from './step';
import type { Target } from './target';
import { entryFor, teamsFor, teamStep } from './teams';
import { indexView, type Placed } from './view';

/** Takes the output, `a` and perhaps `b`. */
export function planArithmetic(tensors: readonly Placed[], multiplies: boolean, target: Target): Steps {
  const { size, dtype } = tensors[0].layout;
  if (size === 0) return NO_STEPS;
  const frame = frameOf(tensors);
  const views = viewsIn(
    frame,
    tensors.map((placed, slot) => ({ ...placed, slot })),
  );
  const [out, a, b] = views;
  const helper = entryFor('arithmetic', [out, a], [b], target);
  const teams = teamsFor(
    helper,
    views.filter((view) => view === out || view.colStride > 0),
    target,
  );
  const step = teamStep(helper, teams, out, extentsOf(frame.batch), teams.chunk, helper.threads);
  return {
    steps: [{ ...step, pass: { ...step.pass, multiplies }, out, a, b }],
    scratchBytes: 0,
    outBytes: size * BYTES[dtype],
  };
}

export interface Gather<T> {
  /** Dense, with one axis for the indices. */
  out: T;
  source: T;
  rows: T;
  /** Indices beyond the last of these may be anything. */
  offsets?: T;
}

const UNITS: Record<number, DType> = { 1: 'u8', 2: 'f16', 4: 'i32' };

export function planTake({ out, source, offsets }: Gather<Placed>, checks: boolean, target: Target): Steps {
  const { size, dtype, shape } = out.layout;
  if (size === 0) return NO_STEPS;
  // Rows travel in the widest units, up to 4 bytes, that their elements and their places allow.
  const scaled =
    (factor: number) =>
    ({ extent, strides }: Axis): Axis => ({ extent, strides: strides.map((stride) => stride * factor) });
  const [rows, ...rest] = axesOf(shape, [out, source]).map(scaled(BYTES[dtype]));
  const axes = collapseAxes([{ extent: BYTES[dtype], strides: [1, 1] }, ...rest.reverse()]);
  const run = axes[0]?.strides[1] === 1 ? axes.shift() : undefined;
  const steps = [
    run?.extent ?? 1,
    out.offset,
    source.offset,
    ...[rows, ...axes].flatMap(({ strides }) => strides),
  ];
  const bits = steps.reduce((all, step) => all | (step % 4), 4);
  const unit = bits & -bits;
  const [cols, ...batch] = [
    ...(run && run.extent > unit ? [{ ...run, extent: run.extent / unit }] : []),
    ...axes.map(scaled(1 / unit)),
  ];
  const layout = new Layout(UNITS[unit], []);
  const bound = [out, source].map(({ offset }, slot) => ({ layout, offset, slot }));
  const frame = { rows: scaled(1 / unit)(rows), cols, batch };
  const [to] = viewsIn(frame, bound);
  const [, from] = viewsIn({ ...frame, rows: { ...frame.rows, extent: source.layout.shape[0] } }, bound);

  const teams = teamsFor(HELPERS.take, [to, { ...from, rows: to.rows, rowStride: 0 }], target);
  const step = {
    ...teamStep(HELPERS.take, teams, to, extentsOf(batch), teams.chunk, HELPERS.take.threads),
    out: to,
    a: from,
    rows: indexView(Slot.rows, shape[0], 1),
    offsets: offsets && indexView(Slot.offsets, 1, offsets.layout.size),
  };
  return { steps: [step], scratchBytes: 0, outBytes: size * BYTES[dtype], checks };
}
