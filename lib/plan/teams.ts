/** How the kernels of kernels/between share rows among teams of threads. */
import { BYTES } from '../dtype';
import { ceilDiv, clamp, product, roundUp, roundUpToPowerOfTwo } from '../math';
import { HELPERS, type Helper } from './catalogue';
import { makeSchedule, type Step } from './step';
import type { Target } from './target';
import type { View } from './view';

export interface Teams {
  team: number;
  /** Columns that a team holds at once. */
  chunk: number;
  /** Neighbouring teams take neighbouring rows, instead of neighbouring tiles of one row. */
  downRows: boolean;
  quads: boolean;
}

const LEAST_THREADS = 128;
/** Few enough to add up accurately. */
const CPU_TILE = 2 ** 13;

function inGroups({ colStride, alignment, dtype }: View, group: number): boolean {
  return colStride === 1 && alignment >= Math.min(group * BYTES[dtype], 16);
}

/** The fastest entry of an operation for `views`, of which the first has the extents, and the `terms` beside them. */
export function entryFor(
  name: 'arithmetic' | 'total' | 'softmax' | 'norm',
  views: readonly View[],
  terms: readonly (View | undefined)[],
  target: Target,
): Helper {
  const [{ dtype, cols }] = views;
  if (dtype === 'f64') return HELPERS[`${name}_f64`];
  const fits = ({ group = 0, threads, tileN }: Helper): boolean =>
    cols % group === 0 &&
    (name === 'arithmetic' || cols <= threads * tileN) &&
    views.every((view) => group * BYTES[view.dtype] <= 16) &&
    [...views, ...terms].every((view) => !view || inGroups(view, group));
  const whole = target.kind === 'gpu' ? [HELPERS[`${name}_by8`], HELPERS[`${name}_by4`]] : [];
  return whole.find(fits) ?? HELPERS[name];
}

/** The first view is read, and has the extents. The others are those that are as large and lie along it. */
export function teamsFor(
  { threads, tileN, group, leastTeam = 8 }: Helper,
  views: readonly View[],
  target: Target,
): Teams {
  if (target.kind === 'cpu') return { team: 1, chunk: CPU_TILE, downRows: false, quads: true };
  const [{ rows, cols }] = views;
  const across = views.filter(
    ({ rowStride, colStride }) => rows >= 32 && rowStride > 0 && rowStride < colStride,
  );
  const least = Math.min(roundUpToPowerOfTwo(cols / (group || 4)), leastTeam);
  const along = clamp(roundUpToPowerOfTwo(cols / tileN), least, threads);
  const team = across.length === views.length ? 1 : across.length > 0 ? least : along;
  const quads = views.every((view) => inGroups(view, 4));
  return { team, chunk: team * tileN, downRows: across.length > 0, quads };
}

/** Columns of a tile, such that `rows` rows give each multiprocessor about `threads` threads. */
export function tileToFill(
  { team, chunk }: Teams,
  rows: number,
  cols: number,
  threads: number,
  target: Target,
): number {
  if (target.kind === 'cpu') return chunk;
  const tiles = ceilDiv(target.multiprocessors * threads, rows * team);
  return roundUp(Math.max(ceilDiv(cols, tiles), 1), chunk);
}

/** A team of more than a warp that merges is the whole block. */
export function teamStep(
  { name }: Helper,
  { team, downRows, quads }: Teams,
  { rows, cols }: Pick<View, 'rows' | 'cols'>,
  batchShape: readonly number[],
  tileN: number,
  threads = team > 32 ? team : LEAST_THREADS,
): Omit<Step, 'out'> {
  const tiling = { tileM: 1, tileN, band: downRows ? rows : 1 };
  const schedule = makeSchedule(rows, Math.max(cols, 1), product(batchShape), tiling);
  const blocks = ceilDiv(schedule.tiles * team, threads);
  return {
    kernel: name,
    blocks,
    threads,
    sharedBytes: 0,
    schedule,
    batchShape,
    team,
    pass: { quads },
    activation: 'none',
  };
}
