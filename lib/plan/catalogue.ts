/** kernels/catalogue.json, from which CMake also builds the kernels. */
import catalogue from '../../kernels/catalogue.json';
import { BYTES, sumDType, type OperandDType } from '../dtype';

interface Entry {
  name: string;
  tileM: number;
  tileN: number;
  tileK: number;
  threads: number;
  /** That its registers allow. */
  blocksPerSm: number;
}

export interface WgmmaKernel extends Entry {
  family: 'wgmma';
  consumers: number;
  pingPong: boolean;
  /** Takes operands that start anywhere. */
  realign: boolean;
}

export interface MmaKernel extends Entry {
  family: 'mma';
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
  family: 'direct';
  sumBytes: number;
}

export interface CpuKernel extends Entry {
  family: 'cpu';
}

type GpuKernel = WgmmaKernel | MmaKernel | WarpKernel | SimtKernel | DirectKernel;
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

type HelperName = 'reduce' | 'repack' | 'copyRows' | 'copyTiles' | 'zeros' | 'random';

/** Helpers' tiles are in elements; that of `repack` is in 16-byte words. */
export const HELPERS = Object.fromEntries(catalogue.helpers.map((entry) => [entry.name, entry])) as Record<
  string,
  Pick<Entry, 'name' | 'threads' | 'tileM' | 'tileN'>
> as Record<HelperName, Pick<Entry, 'name' | 'threads' | 'tileM' | 'tileN'>>;

export function usesTensorCores(kernel: Kernel): kernel is WgmmaKernel | MmaKernel | WarpKernel {
  return kernel.family === 'wgmma' || kernel.family === 'mma' || kernel.family === 'warp';
}

/** Tiles go to single threads in the direct family, and to single warps in the warp family. */
export function tilesPerBlock({ family, threads }: Kernel): number {
  return family === 'direct' ? threads : family === 'warp' ? threads / 32 : 1;
}

export function mmaWarps({ tileM, tileN, warpM, warpN }: MmaKernel): number {
  return (tileM / warpM) * (tileN / warpN);
}

export function takesDType(kernel: Kernel, dtype: OperandDType): boolean {
  if (usesTensorCores(kernel)) return BYTES[dtype] === 2;
  return kernel.family === 'cpu' || kernel.sumBytes === BYTES[sumDType(dtype)];
}
