/** All that the planner knows of a device. Plain data, so that any card can be planned for on any machine. */
import { BYTES, sumDType, type FactorDType } from '../dtype';
import type { GpuFacts } from '../native';
import {
  FAMILIES,
  GPU_KERNELS,
  isHopper,
  isSparseEntry,
  runs,
  usesTensorCores,
  type Kernel,
  type Kind,
} from './catalogue';
import { fixedSharedBytes } from './stages';

export interface CpuTarget {
  kind: 'cpu';
  threads: number;
  memoryBytes: number;
  kernels: readonly Kernel[];
}

/** `arch` is that of the code that runs, which may be older than the card. */
export interface GpuTarget extends GpuFacts {
  kind: 'gpu';
  kernels: readonly Kernel[];
}

export type Target = CpuTarget | GpuTarget;

export function gpuTarget(gpu: GpuFacts, hasWgmma: boolean, onlyCore = false): GpuTarget {
  const kernels = GPU_KERNELS.filter(({ core }) => core || !onlyCore)
    .filter((kernel) =>
      isHopper(kernel)
        ? hasWgmma
        : gpu.arch >= (kernel.minArch ?? FAMILIES[kernel.family].minArch) &&
          fixedSharedBytes(kernel) <= gpu.sharedBytesPerBlock,
    )
    .map((kernel) => (gpu.arch < 80 && usesTensorCores(kernel) ? { ...kernel, onlyF16: true } : kernel));
  return { ...gpu, kind: 'gpu', kernels };
}

const able = new WeakMap<Target, Map<string, Kernel[]>>();

/** Quick enough for every call. */
export function kernelsFor(target: Target, kind: Kind): Kernel[] {
  const key = `${kind.format} ${kind.dtype} ${kind.precision} ${kind.form}`;
  return able
    .getOrInsertComputed(target, () => new Map())
    .getOrInsertComputed(key, () => target.kernels.filter((kernel) => runs(kernel, kind)));
}

const DATA_CENTRE_ARCHS = [80, 90, 100];

/** The cost in 16-bit products of one, two and three pieces. */
const PIECE_PRODUCTS = [2, 3, 6];

/** FLOP that one multiprocessor does in a cycle, from the data sheets. */
export function flopsPerCycle({ arch }: GpuTarget, kernel: Kernel, dtype: FactorDType): number {
  const dataCentre = DATA_CENTRE_ARCHS.includes(arch);
  const lanes = arch <= 80 ? 64 : 128;
  if (dtype === 'f64') return !dataCentre ? 4 : usesTensorCores(kernel) && arch <= 90 ? 2 * lanes : lanes;
  if (!usesTensorCores(kernel)) return 2 * lanes;
  const halves = isHopper(kernel) ? 4096 : arch < 80 ? 1024 : !dataCentre ? 512 : arch === 80 ? 2048 : 2600;
  if ((kernel.aBits === 8 && kernel.bBits === 8) || isSparseEntry(kernel)) return 2 * halves;
  return 'pieces' in kernel ? halves / PIECE_PRODUCTS[kernel.pieces - 1] : halves;
}

/** Nominal ceilings. Those of the CPU are a typical core's. */
export function peakRates(
  target: Target,
  kernel: Kernel,
  dtype: FactorDType,
): { flopsPerSecond: number; bytesPerSecond: number } {
  if (target.kind === 'cpu') {
    return {
      flopsPerSecond: (target.threads * 400e9) / BYTES[sumDType(dtype)],
      bytesPerSecond: target.threads * 10e9,
    };
  }
  const flopsPerSecond = flopsPerCycle(target, kernel, dtype) * target.multiprocessors * target.clockHertz;
  return { flopsPerSecond, bytesPerSecond: target.bytesPerSecond };
}
