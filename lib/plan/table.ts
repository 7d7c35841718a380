/** The shape-dispatch table. The first rule that fits a problem names its candidates; the cost model ranks them. */
import type { OperandDType } from '../dtype';
import type { Problem } from '../problem';
import type { Target } from './target';

/** Inclusive. */
type Range = readonly [number, number];

export interface Rule {
  name: string;
  /** Of the GPU code that runs; 0 is the CPU. */
  arch?: Range;
  dtypes?: readonly OperandDType[];
  /** The lesser and the greater of M and N. */
  narrow?: Range;
  wide?: Range;
  k?: Range;
  batches?: Range;
  /** Matches names in the catalogue. */
  kernels: RegExp;
}

const HALVES = ['f16', 'bf16'] as const;
const HOPPER: Range = [90, 90];

export const RULES: readonly Rule[] = [
  { name: 'cpu', arch: [0, 0], kernels: /^cpu_/ },
  { name: 'tiny matrices', wide: [0, 16], k: [0, 32], kernels: /^direct_/ },
  {
    name: 'hopper, large',
    arch: HOPPER,
    dtypes: HALVES,
    narrow: [2048, Infinity],
    k: [1024, Infinity],
    kernels: /pingpong/,
  },
  { name: 'cost model', kernels: /^(?!naive)/ },
];

export function matchingRules({ m, n, k, batches, dtype }: Problem, target: Target): Rule[] {
  const within = (value: number, range?: Range): boolean =>
    !range || (value >= range[0] && value <= range[1]);
  return RULES.filter(
    (rule) =>
      within(target.kind === 'cpu' ? 0 : target.arch, rule.arch) &&
      (rule.dtypes?.includes(dtype) ?? true) &&
      within(Math.min(m, n), rule.narrow) &&
      within(Math.max(m, n), rule.wide) &&
      within(k, rule.k) &&
      within(batches, rule.batches),
  );
}
