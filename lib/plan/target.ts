/** All that the planner knows of a device. Plain data, so that any card can be planned for on any machine. */
import { BYTES, sumDType, type OperandDType } from '../dtype';
import type { GpuFacts } from '../native';
import { FAMILIES, GPU_KERNELS, type Family, type Kernel } from './catalogue';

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

export function gpuTarget(gpu: GpuFacts, hasWgmma: boolean): GpuTarget {
  const kernels = GPU_KERNELS.filter(({ family }) =>
    family === 'wgmma' ? hasWgmma : gpu.arch >= FAMILIES[family].minArch,
  );
  return { ...gpu, kind: 'gpu', kernels };
}

const DATA_CENTRE_ARCHS = [80, 90, 100];

/** FLOP that one multiprocessor does in a cycle, from the data sheets. */
export function flopsPerCycle({ arch }: GpuTarget, family: Family, dtype: OperandDType): number {
  const dataCentre = DATA_CENTRE_ARCHS.includes(arch);
  if (family === 'wgmma') return 4096;
  if (family === 'mma' || family === 'warp') return !dataCentre ? 512 : arch === 80 ? 2048 : 2600;
  const lanes = arch <= 80 ? 64 : 128;
  return dtype !== 'f64' ? 2 * lanes : dataCentre ? lanes : 4;
}

/** Nominal ceilings. Those of the CPU are a typical core's. */
export function peakRates(
  target: Target,
  family: Family,
  dtype: OperandDType,
): { flopsPerSecond: number; bytesPerSecond: number } {
  if (target.kind === 'cpu') {
    return {
      flopsPerSecond: (target.threads * 400e9) / BYTES[sumDType(dtype)],
      bytesPerSecond: target.threads * 10e9,
    };
  }
  const flopsPerSecond = flopsPerCycle(target, family, dtype) * target.multiprocessors * target.clockHertz;
  return { flopsPerSecond, bytesPerSecond: target.bytesPerSecond };
}
