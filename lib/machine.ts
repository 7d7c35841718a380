/** Which GPUs can be used, and why the others cannot. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import type { CudaFacts, GpuFacts } from './native';

const OLDEST_ARCH = 75;

export function cudaVersion(code: number): string {
  return `${Math.floor(code / 1000)}.${(code % 1000) / 10}`;
}

/** Looks at the PCI bus as well as the driver's files, so it finds a GPU that has no driver. */
export function hasNvidiaGpu(): boolean {
  if (existsSync('/dev/nvidiactl') || existsSync('/usr/lib/wsl/lib/libcuda.so.1')) return true;
  const bus = '/sys/bus/pci/devices';
  const says = (slot: string, file: string, start: string): boolean =>
    readFileSync(`${bus}/${slot}/${file}`, 'utf8').startsWith(start);
  try {
    return readdirSync(bus).some((slot) => says(slot, 'vendor', '0x10de') && says(slot, 'class', '0x03'));
  } catch {
    return false;
  }
}

export interface Absence {
  reason: string;
  /** There is no GPU to use, so the CPU may be the default. Otherwise one is present but unusable. */
  expected: boolean;
}

/** Explains why CUDA listed no GPU. */
export function explainAbsence(
  cuda: CudaFacts,
  gpuPresent: boolean,
  visibleDevices: string | undefined,
): Absence {
  if (!gpuPresent) return { reason: 'this machine has no NVIDIA GPU', expected: true };
  if (
    visibleDevices !== undefined &&
    (cuda.error === 'cudaErrorNoDevice' || !/^\s*(\d|GPU-|MIG-)/.test(visibleDevices))
  ) {
    return { reason: `CUDA_VISIBLE_DEVICES="${visibleDevices}" hides every GPU`, expected: true };
  }
  return { reason: `this machine has an NVIDIA GPU, but ${explainFault(cuda)}`, expected: false };
}

function explainFault(cuda: CudaFacts): string {
  if (!cuda.archs) return 'warpgemm was built without CUDA. Install the CUDA toolkit and run `npm run build`';
  if (cuda.driverVersion === 0) {
    return 'no NVIDIA driver could be loaded. Install one, or start the container with GPU access';
  }
  if (cuda.error === 'cudaErrorInsufficientDriver') {
    const [has, needs] = [cuda.driverVersion, cuda.runtimeVersion].map(cudaVersion);
    return `its driver supports CUDA ${has} and warpgemm was built with ${needs}. Update the driver`;
  }
  return `CUDA could not start (${cuda.error}). Check that nvidia-smi works`;
}

/** KiB that a block may use on the cards of an architecture, where that is less than on later ones. */
const SHARED_KIB: Record<number, number | undefined> = { 75: 64, 86: 99, 89: 99, 80: 163 };

/** `gpu` as it is to code for `arch`, which keeps to the shared memory of its own cards. */
export function seenBy(arch: number, gpu: GpuFacts): GpuFacts {
  const excess = Math.max(gpu.sharedBytesPerBlock - 1024 * (SHARED_KIB[arch] ?? Infinity), 0);
  return {
    ...gpu,
    arch,
    sharedBytesPerBlock: gpu.sharedBytesPerBlock - excess,
    sharedBytesPerSm: gpu.sharedBytesPerSm - excess,
  };
}

/** The newest code in the addon that `gpu` can run, or else why there is none. */
export function runnableCode(gpu: GpuFacts, archs: string): { arch: number; onlyCore: boolean } | string {
  if (gpu.arch < OLDEST_ARCH)
    return `${gpu.name} (sm_${gpu.arch}) is too old: warpgemm needs sm_${OLDEST_ARCH} or later`;
  const runs = (built: string): boolean => {
    const arch = parseInt(built);
    if (built.endsWith('a')) return arch === gpu.arch;
    return (
      arch <= gpu.arch && (/ptx|core/.test(built) || Math.floor(arch / 10) === Math.floor(gpu.arch / 10))
    );
  };
  const usable = archs.split(',').filter(runs);
  const whole = usable.filter((built) => !built.endsWith('core'));
  const arch = Math.max(...(whole.length > 0 ? whole : usable).map((built) => parseInt(built)));
  if (usable.length > 0) return { arch, onlyCore: whole.length === 0 };
  return `${gpu.name} is sm_${gpu.arch}, but warpgemm was built for ${archs}. Run \`WARPGEMM_ARCHS=${gpu.arch} npm run build\``;
}
