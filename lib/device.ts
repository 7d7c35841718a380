/** Devices by name, and the default among them. */
import { cpus, totalmem } from 'node:os';
import { failure, mismatch } from './errors';
import { explainAbsence, hasNvidiaGpu, runnableCode, seenBy, type Absence } from './machine';
import { native, type CudaFacts } from './native';
import { CPU_KERNELS } from './plan/catalogue';
import { gpuTarget, type Target } from './plan/target';

export type DeviceName = 'cpu' | 'cuda' | `cuda:${number}`;

export interface DeviceInfo {
  id: DeviceName;
  name: string;
  memoryBytes: number;
  /** Threads on the CPU, multiprocessors on a GPU. */
  processors: number;
  /** Such as `sm_90`, on a GPU. */
  architecture?: string;
  /** Why this GPU cannot be used, and the remedy. */
  problem?: string;
}

export interface Device {
  id: DeviceName;
  /** As the addon numbers devices. */
  ordinal: number;
  target: Target;
}

const CPU_ORDINAL = -1;
const opened = new Map<string, Device>();
let cuda: CudaFacts | undefined;
let absence: Absence | undefined;

export function cudaFacts(): CudaFacts {
  return (cuda ??= native().probeCuda());
}

/** Why there is no GPU at all, if that is so. */
export function gpuAbsence(): Absence | undefined {
  if (cudaFacts().gpus.length > 0) return undefined;
  return (absence ??= explainAbsence(cudaFacts(), hasNvidiaGpu(), process.env.CUDA_VISIBLE_DEVICES));
}

/** Describes each GPU, then the CPU. */
export function devices(): DeviceInfo[] {
  const gpus = cudaFacts().gpus.map((gpu, ordinal): DeviceInfo => {
    const code = runnableCode(gpu, cudaFacts().archs);
    return {
      id: `cuda:${ordinal}`,
      name: gpu.name,
      memoryBytes: gpu.memoryBytes,
      processors: gpu.multiprocessors,
      architecture: `sm_${gpu.arch}`,
      ...(typeof code === 'string' && { problem: code }),
    };
  });
  const name = cpus()[0]?.model ?? 'CPU';
  return [...gpus, { id: 'cpu', name, memoryBytes: totalmem(), processors: native().cpuThreads() }];
}

/** `WARPGEMM_DEVICE` if set, else the first GPU, else `'cpu'`. Throws if there is a GPU that cannot be used. */
export function defaultDevice(): DeviceName {
  return resolveDevice(undefined).id;
}

export function resolveDevice(name: unknown, subject = 'device'): Device {
  if (name === undefined) {
    const setting = process.env.WARPGEMM_DEVICE;
    if (setting) return resolveDevice(setting.trim().toLowerCase(), 'WARPGEMM_DEVICE');
    return resolveDevice(gpuAbsence()?.expected ? 'cpu' : 'cuda:0');
  }
  const id = name === 'cuda' ? 'cuda:0' : name;
  if (typeof id !== 'string' || !/^(cpu|cuda:(0|[1-9]\d*))$/.test(id)) {
    throw mismatch('ERR_DEVICE', subject, "'cpu', 'cuda' or 'cuda:N'", name);
  }
  return opened.getOrInsertComputed(id, () =>
    id === 'cpu' ? openCpu() : openGpu(Number(id.slice('cuda:'.length))),
  );
}

/** The device of this name or, without one, those that this thread has used. */
export function devicesInUse(name?: unknown): Device[] {
  return name === undefined ? [...opened.values()] : [resolveDevice(name)];
}

function openCpu(): Device {
  const kernels = CPU_KERNELS.filter((kernel) => native().cpuRuns(kernel.name));
  const target: Target = { kind: 'cpu', threads: native().cpuThreads(), memoryBytes: totalmem(), kernels };
  return { id: 'cpu', ordinal: CPU_ORDINAL, target };
}

function openGpu(ordinal: number): Device {
  const { gpus, archs } = cudaFacts();
  const refuse = (reason: string): Error =>
    failure(
      'ERR_DEVICE',
      `cannot use cuda:${ordinal}: ${reason}. To use the CPU, pass device 'cpu' or set WARPGEMM_DEVICE=cpu`,
    );
  if (ordinal >= gpus.length) throw refuse(gpuAbsence()?.reason ?? `the last GPU is cuda:${gpus.length - 1}`);
  const code = runnableCode(gpus[ordinal], archs);
  if (typeof code === 'string') throw refuse(code);
  const hasWgmma = gpus[ordinal].arch === 90 && archs.includes('90a');
  return {
    id: `cuda:${ordinal}`,
    ordinal,
    target: gpuTarget(seenBy(code.arch, gpus[ordinal]), hasWgmma, code.onlyCore),
  };
}
