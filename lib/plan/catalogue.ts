/** kernels/catalogue.json, from which CMake also builds the kernels. */
import catalogue from '../../kernels/catalogue.json';
import type { Format } from '../coded/format';
import { BYTES, sumDType, type FactorDType, type Precision } from '../dtype';

interface Entry {
  name: string;
  tileM: number;
  tileN: number;
  tileK: number;
  threads: number;
  /** That its registers allow. */
  blocksPerSm: number;
  /** Such entries run only products of that kind. */
  gated?: boolean;
  grouped?: boolean;
  /** Such entries run only convolutions. */
  patches?: boolean;
  /** Is in a build for cards that came after it, which has just enough entries to run everything. */
  core?: boolean;
  /** A gated entry that multiplies gate and up in one pass over K. */
  paired?: boolean;
  /** Takes `b` in no other order, so the planner turns one that is not. */
  kMajorB?: boolean;
  /** Default: dense. */
  formats?: Format[];
  /** Stored for each of K, where the entry has `formats`. */
  aBits?: number;
  bBits?: number;
  /** If later than its family's. */
  minArch?: number;
  /** Set on sm_75, whose Tensor Cores have no bf16. */
  onlyF16?: boolean;
}

interface Persistent extends Entry {
  consumers: number;
  pingPong: boolean;
  /** Takes operands that start anywhere. */
  realign: boolean;
}

export interface WgmmaKernel extends Persistent {
  family: 'wgmma' | 'narrow';
}

export interface SplitKernel extends Persistent {
  family: 'split';
  /** Into which each FP32 value is cut (kernels/pieces.cuh). */
  pieces: number;
}

export interface DmmaKernel extends Persistent, Omit<WideKernel, 'family' | 'stages'> {
  family: 'dmma';
}

export type HopperKernel = WgmmaKernel | SplitKernel | DmmaKernel;

export interface WideKernel extends Entry {
  family: 'wide';
  warpM: number;
  warpN: number;
  stages: number;
  /** 0 for FP64. */
  pieces: number;
}

export interface MmaKernel extends Entry {
  family: 'mma' | 'packed';
  warpM: number;
  warpN: number;
  stages: number;
  /** Takes operands that start anywhere. */
  realign: boolean;
}

export interface WarpKernel extends Entry {
  family: 'warp';
}

export interface SimtKernel extends Entry {
  family: 'simt';
  threadM: number;
  threadN: number;
  sumBytes: number;
}

export interface DirectKernel extends Entry {
  family: 'direct' | 'dot';
  sumBytes: number;
}

export interface CpuKernel extends Entry {
  family: 'cpu';
}

type GpuKernel = HopperKernel | WideKernel | MmaKernel | WarpKernel | SimtKernel | DirectKernel;
export type Kernel = GpuKernel | CpuKernel;
export type Family = Kernel['family'];

export const GPU_KERNELS = catalogue.products as readonly GpuKernel[];
export const FAMILIES: Record<Exclude<Family, 'cpu'>, { minArch: number }> = catalogue.families;

/** Fastest first. The tile is the largest that a thread takes: its packed panels then fit L2. */
export const CPU_KERNELS: readonly CpuKernel[] = catalogue.cpu.map((name) => ({
  name,
  family: 'cpu',
  tileM: 384,
  tileN: 512,
  tileK: 256,
  threads: 1,
  blocksPerSm: 1,
}));

type HelperName =
  | 'reduce'
  | 'combine'
  | 'quantize'
  | 'decode'
  | 'sparsify'
  | 'repack'
  | 'turn'
  | 'copyRows'
  | 'copyTiles'
  | 'take'
  | `${'arithmetic' | 'total' | 'softmax' | 'norm'}${'' | '_by4' | '_by8' | '_f64'}`
  | 'top'
  | 'top_f64'
  | 'pick'
  | 'zeros'
  | 'random';

export type Helper = Pick<Entry, 'name' | 'threads' | 'tileM' | 'tileN'> & {
  /** Elements, if it takes only rows of whole, aligned groups (kernels/between/share.h). */
  group?: number;
  /** Threads for a short row. Fewer leave sectors half used, and more have too little to do. Default 8. */
  leastTeam?: number;
};

/** Helpers' tiles are in elements. That of `repack` is in 16-byte words, and those of between/ are one thread's share. */
export const HELPERS = Object.fromEntries(catalogue.helpers.map((entry) => [entry.name, entry])) as Record<
  string,
  Helper
> as Record<HelperName, Helper>;

export function isHopper(kernel: Kernel): kernel is HopperKernel {
  return 'consumers' in kernel;
}

/** Whether it is built on kernels/mainloop/tile_block.cuh. */
export function isTileBlock(kernel: Kernel): kernel is MmaKernel {
  return kernel.family === 'mma' || kernel.family === 'packed';
}

export function isSparseEntry({ formats }: Kernel): boolean {
  return formats?.[0] === 'sparse';
}

export function usesTensorCores(kernel: Kernel): kernel is Exclude<GpuKernel, SimtKernel | DirectKernel> {
  return !('sumBytes' in kernel) && kernel.family !== 'cpu';
}

/** Tiles go to single threads in the direct family, and to single warps in the warp family. */
export function tilesPerBlock({ family, threads }: Kernel): number {
  return family === 'direct' ? threads : family === 'warp' ? threads / 32 : 1;
}

export function mmaWarps({ tileM, tileN, warpM, warpN }: MmaKernel): number {
  return (tileM / warpM) * (tileN / warpN);
}

const FORMS = ['plain', 'gated', 'grouped', 'grouped gated', 'convolution'] as const;
export type Form = (typeof FORMS)[number];

export function formOf(gated: boolean | undefined, grouped: boolean | undefined, patches?: boolean): Form {
  return patches ? 'convolution' : FORMS[(gated ? 1 : 0) + (grouped ? 2 : 0)];
}

export function formsOf({ family, gated, grouped, patches }: Kernel): Form[] {
  return family === 'cpu' ? [...FORMS] : [formOf(gated, grouped, patches)];
}

/** By the number of pieces. Three are more than `'fast'` asks for. */
const PIECE_PRECISIONS: readonly (readonly Precision[])[] = [['full'], ['tf32'], ['fast'], ['full', 'fast']];

export function computes(
  kernel: Kernel,
  dtype: FactorDType,
  precision: Precision,
  format: Format = 'dense',
): boolean {
  if (format !== 'dense') {
    if (kernel.family === 'cpu') return format !== 'sparse';
    return (kernel.formats?.includes(format) ?? false) && !(kernel.onlyF16 && dtype === 'bf16');
  }
  if (kernel.formats) return false;
  if ('pieces' in kernel)
    return dtype === (kernel.pieces ? 'f32' : 'f64') && PIECE_PRECISIONS[kernel.pieces].includes(precision);
  if (precision !== 'full' && dtype !== 'f32') return false;
  if (usesTensorCores(kernel)) return kernel.onlyF16 ? dtype === 'f16' : BYTES[dtype] === 2;
  if (kernel.family === 'dot') return kernel.sumBytes === BYTES[dtype];
  return kernel.family === 'cpu' || kernel.sumBytes === BYTES[sumDType(dtype)];
}

/** What decides whether an entry can run a problem. */
export interface Kind {
  format: Format;
  dtype: FactorDType;
  precision: Precision;
  form: Form;
}

export function runs(kernel: Kernel, { format, dtype, precision, form }: Kind): boolean {
  return computes(kernel, dtype, precision, format) && formsOf(kernel).includes(form);
}
