/** The addon: its exports (native/export_*.cpp) and its loading. Devices are GPU ordinals, or -1 for the CPU. */
import { join } from 'node:path';
import type { DType } from './dtype';
import { failure } from './errors';
import type { Steps } from './plan/step';

export interface GpuFacts {
  name: string;
  /** Compute capability times ten. */
  arch: number;
  multiprocessors: number;
  sharedBytesPerBlock: number;
  sharedBytesPerSm: number;
  l2Bytes: number;
  clockHertz: number;
  memoryBytes: number;
  bytesPerSecond: number;
}

export interface CudaFacts {
  /** What the addon was compiled for, such as "80,90a"; empty without CUDA. */
  archs: string;
  /** 1000 × major + 10 × minor; 0 without a driver. */
  driverVersion: number;
  runtimeVersion: number;
  error: string;
  gpus: GpuFacts[];
}

type Move<Result> = (
  handle: number,
  byteOffset: number,
  dtype: DType,
  host: NodeJS.TypedArray,
  hostDType: DType,
) => Result;

/** A matrix in a typed array. Strides count elements and may be negative. */
export interface HostMatrix {
  array: Float32Array | Float64Array;
  offset: number;
  rows: number;
  cols: number;
  rowStride: number;
  colStride: number;
}

/** `count` elements from `first` on, between a host matrix and storage that holds all of it in row-major order. */
export interface Exchange extends HostMatrix {
  handle: number;
  dtype: DType;
  toHost: boolean;
  first: number;
  count: number;
}

interface Addon {
  probeCuda(): CudaFacts;
  cpuThreads(): number;
  cpuRuns(kernel: string): boolean;
  stream(device: number): number;
  finish(device: number): void;
  finished(device: number): Promise<void>;
  room(device: number): Promise<void>;
  /** Resolves with the device time, in seconds, of what `work` queues. */
  time(device: number, work: () => void): Promise<Float64Array>;

  allocate(owner: object, device: number, bytes: number, idle: boolean): number;
  release(handle: number): void;
  sweep(): void;
  address(handle: number): number;
  trim(device: number, wait: boolean): void;
  usage(device: number): { inUse: number; cached: number };
  upload: Move<void>;
  downloadSync: Move<void>;
  download: Move<Promise<unknown>>;
  /** Makes all the moves together, and waits for no queued work. */
  exchange(...moves: Exchange[]): void;
  /** Queues on the CPU a copy of a whole buffer from another device. */
  fetch(from: number, to: number): void;

  prepare(owner: object, device: number, plan: Steps): number;
  run(program: number, alpha: number, beta: number, ...handlesAndOffsets: number[]): void;
  /** Runs a program of the CPU at once. */
  runOnArrays(
    program: number,
    alpha: number,
    beta: number,
    ...arraysAndOffsets: (NodeJS.TypedArray | number)[]
  ): void;
  beginCapture(): void;
  cancelCapture(): void;
  endCapture(owner: object): number;
  replay(graph: number): void;

  loadNccl(library: string): void;
  newLinkId(library: string): Buffer;
  openLink(device: number, library: string, id: Buffer, rank: number, ranks: number, seconds: number): number;
  awaitPeers(link: number): Promise<void>;
  closeLink(link: number): Promise<void>;
  /** Empty while it works. */
  linkFailure(link: number): string;
  startCollective(
    link: number,
    description: string,
    kind: number,
    handle: number,
    dtype: DType,
    count: number,
    root: number,
  ): void;
  finishCollective(link: number): void;
}

/** From `build/Release` under this folder of the package, or else from its `prebuilds`. */
export function loadAddon(folder: string): unknown {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- it has no types
  return (require('node-gyp-build') as (path: string) => unknown)(join(__dirname, '..', '..', folder));
}

let addon: Addon | undefined;

/** Loaded on first use, so that importing the package costs nothing. */
export function native(): Addon {
  try {
    return (addon ??= loadAddon('.') as Addon);
  } catch (error) {
    throw failure(
      'ERR_DEVICE',
      `warpgemm has no addon that loads on this ${process.platform}-${process.arch} machine. The prebuilt one needs Linux on ` +
        'x86-64 with glibc 2.28 or later. On other Linux machines, install CMake, a C++ compiler and the CUDA toolkit, ' +
        'then install warpgemm from its git URL, or run `npm run setup` in a clone',
      error,
    );
  }
}
