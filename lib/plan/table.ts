/** The shape-dispatch table. The first rule that fits a problem names its candidates; the cost model ranks them. */
import type { Format } from '../coded/format';
import { HALF_DTYPES, type FactorDType } from '../dtype';
import type { Problem } from '../problem';
import type { Choice } from './choice';
import type { Footprint } from './footprint';
import type { Target } from './target';

/** Inclusive. */
type Range = readonly [number, number];

export interface Rule {
  name: string;
  /** Of the GPU code that runs; 0 is the CPU. */
  arch?: Range;
  /** A rule with `dtypes` is only for dense operands. */
  dtypes?: readonly FactorDType[];
  formats?: readonly Format[];
  /** The lesser and the greater of M and N. */
  narrow?: Range;
  wide?: Range;
  k?: Range;
  batches?: Range;
  /** The mean for an expert of a grouped product. */
  expertRows?: Range;
  /** Elements of the result. */
  outputs?: Range;
  gated?: true;
  convolution?: true;
  /** Matches names in the catalogue. */
  kernels: RegExp;
  /** Leaves out their other choices. */
  only?: (choice: Choice, footprint: Footprint) => boolean;
}

const multicasts: Rule['only'] = ({ clusterM, clusterN }) => clusterM * clusterN > 1;
const fillsCard: Rule['only'] = ({ kernel, clusterK, resident }, { units, places }) =>
  resident === kernel.blocksPerSm && clusterK === 1 && units > places / 2;

const from = (least: number): Range => [least, Infinity];
const upTo = (most: number): Range => [0, most];

const TENSOR_CORES = { arch: from(75), dtypes: HALF_DTYPES } as const;
const HOPPER = { arch: [90, 90], dtypes: HALF_DTYPES } as const;
const HOPPER_BYTES = { arch: [90, 90], formats: ['fp8', 'int8', 'sparse', 'weights8', 'weights4'] } as const;
const LARGE = { narrow: from(1024), k: from(512), outputs: from(2 ** 23) } as const;

export const RULES: readonly Rule[] = [
  { name: 'cpu', arch: [0, 0], kernels: /^cpu_/ },
  { name: 'hopper, convolution', arch: [90, 90], convolution: true, kernels: /^(wgmma|split)_/ },
  { name: 'convolution', ...TENSOR_CORES, convolution: true, kernels: /^mma_/ },
  { name: 'hopper, experts with few rows', ...HOPPER, expertRows: upTo(12), kernels: /^wgmma_64x64/ },
  { name: 'hopper, experts', ...HOPPER, expertRows: from(0), kernels: /^wgmma_128x/ },
  { name: 'experts with few rows', ...TENSOR_CORES, expertRows: upTo(24), kernels: /^mma_16x/ },
  { name: 'experts', ...TENSOR_CORES, expertRows: from(0), kernels: /^mma_(64|128)x/ },
  {
    name: 'hopper, large with fewer bits',
    ...HOPPER_BYTES,
    ...LARGE,
    kernels: /^(fp8_192x|int8_.*pingpong|sparse_256x|weights\d_128x128)/,
    only: multicasts,
  },
  // With more than 64 rows, the two tiles for decoding are up to 18% slower than the best of the others.
  {
    name: 'hopper, FP8 with many rows',
    arch: [90, 90],
    formats: ['fp8'],
    narrow: from(65),
    kernels: /^fp8_(?!128x32$|128x64_lean$)/,
  },
  { name: 'hopper, fewer bits', ...HOPPER_BYTES, kernels: /^(fp8|int8|sparse|weights\d)_/ },
  { name: 'tiny matrices', wide: upTo(8), k: upTo(32), kernels: /^direct_(2x4|4x4_f64)/ },
  {
    name: 'many small matrices',
    ...TENSOR_CORES,
    wide: upTo(32),
    k: upTo(32),
    batches: from(256),
    kernels: /^(warp|direct_2x4)/,
  },
  {
    name: 'many small, deep matrices',
    ...TENSOR_CORES,
    wide: upTo(32),
    batches: from(1024),
    kernels: /^warp/,
  },
  // Stores take the time, and these have the most warps to make them.
  {
    name: 'hopper, short K',
    ...HOPPER,
    narrow: from(256),
    k: upTo(192),
    outputs: from(2 ** 22),
    kernels: /^wgmma_(192x|128x256_realign)/,
  },
  {
    name: 'hopper, large gated',
    ...HOPPER,
    gated: true,
    narrow: from(384),
    outputs: from(2 ** 20),
    kernels: /^wgmma_128x(96_pingpong|128)_paired/,
    only: multicasts,
  },
  // One wave of tiles covers the result, so ping-pong has no stores to hide.
  {
    name: 'hopper, one wave',
    ...HOPPER,
    narrow: from(256),
    k: from(2048),
    outputs: [1.5e6, 2 ** 22],
    kernels: /^wgmma_(?!.*pingpong)/,
  },
  // The card is at its power limit. With a long K, what counts is to read L2 as little as possible.
  {
    name: 'hopper, large and deep',
    ...HOPPER,
    narrow: from(768),
    k: from(2048),
    outputs: from(2 ** 22),
    kernels: /^wgmma_128x(176|192|224|256)/,
    only: multicasts,
  },
  // With a shorter one, it is also to hide every store.
  { name: 'hopper, large', ...HOPPER, ...LARGE, kernels: /^wgmma_128x\d+_pingpong/, only: multicasts },
  {
    name: 'hopper, large tf32',
    arch: [90, 90],
    dtypes: ['f32'],
    ...LARGE,
    outputs: from(2 ** 22),
    kernels: /^split_128x\d+_tf32(_plain)?$/,
    only: multicasts,
  },
  {
    name: 'hopper, large f64',
    arch: [90, 90],
    dtypes: ['f64'],
    ...LARGE,
    outputs: from(2 ** 24),
    kernels: /^dmma_128x128/,
  },
  // Half a card has too few loads in flight, and so many steps of K outlast any overlap with the next call.
  {
    name: 'hopper, thin and deep f32',
    arch: [90, 90],
    dtypes: ['f32'],
    narrow: upTo(16),
    wide: [128, 4095],
    k: from(8192),
    batches: upTo(1),
    kernels: /^(split|dot|wide_64x8)/,
    only: fillsCard,
  },
  {
    name: 'hopper, skinny f32',
    arch: [90, 90],
    dtypes: ['f32'],
    narrow: upTo(64),
    wide: from(4096),
    k: from(512),
    batches: upTo(1),
    kernels: /^(split|dot)/,
  },
  // `dot` reads the wider operand again for each row of the other.
  { name: 'few rows of f32 or f64', dtypes: ['f32', 'f64'], narrow: upTo(8), kernels: /^(?!naive|wide_128)/ },
  { name: 'small f32 or f64', dtypes: ['f32', 'f64'], outputs: upTo(4096), kernels: /^(?!naive|wide_128)/ },
  // The large `wide` tiles never win here, though with a short K the cost model thinks so.
  { name: 'hopper, f32', arch: [90, 90], dtypes: ['f32'], kernels: /^(?!naive|dot|wide_128)/ },
  // Prices fitted on Hopper say little of what small tiles cost a card with slower memory.
  {
    name: 'large',
    narrow: from(1024),
    k: from(256),
    outputs: from(2 ** 22),
    dtypes: [...HALF_DTYPES, 'f32'],
    kernels: /^(wgmma|(mma|wide|simt)_128x)/,
  },
  {
    name: 'skinny',
    ...TENSOR_CORES,
    narrow: upTo(64),
    wide: from(64),
    batches: upTo(1),
    kernels: /^wgmma_(64x|128x(16|32|64)_)|^mma_(16|32|64)x/,
  },
  { name: 'tensor cores', ...TENSOR_CORES, narrow: from(16), k: from(16), kernels: /^(wgmma|mma|warp)/ },
  { name: 'cost model', kernels: /^(?!naive|dot)/ },
];

export function matchingRules(
  { m, n, k, batches, dtype, format, gated, groups, patches }: Problem,
  target: Target,
): Rule[] {
  const within = (value: number, range?: Range): boolean =>
    !range || (value >= range[0] && value <= range[1]);
  return RULES.filter(
    (rule) =>
      within(target.kind === 'cpu' ? 0 : target.arch, rule.arch) &&
      (!rule.dtypes || (format === 'dense' && rule.dtypes.includes(dtype))) &&
      (rule.formats?.includes(format) ?? true) &&
      within(Math.min(m, n), rule.narrow) &&
      within(Math.max(m, n), rule.wide) &&
      (!rule.expertRows || (groups !== undefined && within(m / batches, rule.expertRows))) &&
      (!rule.gated || gated) &&
      (!rule.convolution || patches !== undefined) &&
      within(k, rule.k) &&
      within(batches, rule.batches) &&
      within(m * n * batches, rule.outputs),
  );
}
