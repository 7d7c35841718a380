/** The shapes to which the cost model is fitted. They are drawn at random, so the suites stay a fair test. */
import { BYTES } from '../../lib/dtype';
import { roundUp } from '../../lib/math';
import { bytesOf, flopsOf, LAYOUTS, type Case } from '../case';
import { uniform } from '../uniform';

/** Larger products only repeat what these show. */
const MAX_FLOPS = 4e11;
const MAX_BYTES = 6e8;

type Arithmetic = Pick<Case, 'dtype' | 'precision' | 'format'>;

const ARITHMETICS: readonly Arithmetic[] = [
  ...Array<Arithmetic>(10).fill({ dtype: 'bf16' }),
  ...Array<Arithmetic>(5).fill({ dtype: 'f32' }),
  ...Array<Arithmetic>(3).fill({ dtype: 'f64' }),
  { dtype: 'f32', precision: 'fast' },
  { dtype: 'f32', precision: 'tf32' },
];

export function sweepCases(seed: number, count: number, only?: Arithmetic): Case[] {
  const next = uniform(seed);
  const pick = <T>(items: readonly T[]): T => items[Math.floor(next() * items.length)];
  const between = (low: number, high: number, step = 1): number =>
    roundUp(Math.round(low * (high / low) ** next()), step);
  const shape = (m: number, n: number, k: number, more?: Partial<Case>): Case => ({
    m,
    n,
    k,
    batches: 1,
    layout: pick(LAYOUTS),
    dtype: 'bf16',
    ...more,
  });

  const any = (step = 1): Case =>
    shape(between(16, 16384, step), between(16, 16384, step), between(16, 16384, step));
  const layer = (m: number): Case =>
    shape(m, between(256, 65536, pick([64, 256, 1024])), between(512, 16384, 256), {
      layout: pick(['nt', 'nt', 'nn']),
    });
  const thin = (step: number): Case =>
    shape(between(1, 24), between(128, 8192, step), between(4096, 500000, step));
  const batch = (largest: number): Case => {
    const step = pick([1, largest > 64 ? 64 : 4]);
    const one = shape(between(2, largest, step), between(2, largest, step), between(2, largest, step));
    return { ...one, batches: Math.ceil(between(2e6, 2e8) / bytesOf(one)) };
  };
  const kinds: [weight: number, draw: () => Case][] = [
    [8, any],
    [3, (): Case => any(8)],
    [4, (): Case => layer(between(1, 64))],
    [6, (): Case => layer(between(64, 1024, pick([4, 64])))],
    [4, (): Case => layer(between(1024, 32768, pick([4, 512])))],
    [
      1,
      (): Case =>
        shape(between(1, 1024), between(1, 1024, pick([1, 8])), between(16384, 500000, pick([1, 8]))),
    ],
    [3, (): Case => thin(pick([1, 8, 64]))],
    [2, (): Case => shape(between(8, 128), between(8, 128), between(256, 16384))],
    [3, (): Case => batch(2048)],
    [1, (): Case => batch(64)],
  ];
  const draws = kinds.flatMap(([weight, draw]) => Array<() => Case>(weight).fill(draw));

  const cases: Case[] = [];
  while (cases.length < count) {
    const each = { ...draws[cases.length % draws.length](), ...(only ?? pick(ARITHMETICS)) };
    if (each.format) Object.assign(each, { layout: 'nt', k: roundUp(Math.min(each.k, 2 ** 16), 32) });
    if (flopsOf(each) * BYTES[each.dtype] ** 2 <= 4 * MAX_FLOPS && bytesOf(each) <= MAX_BYTES)
      cases.push(each);
  }
  return cases;
}
