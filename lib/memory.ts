/** The pools: what they hold, and getting memory back from them. */
import { runInNewContext } from 'node:vm';
import { devicesInUse, resolveDevice, type Device, type DeviceName } from './device';
import { failure, hasCode, type WarpgemmError } from './errors';
import { native } from './native';
import { refuseInCapture } from './recording';

const IDLE_MILLISECONDS = 2000;

export interface MemoryUsage {
  /** Bytes of live matrices and scratch, over all threads. */
  inUse: number;
  /** Bytes that the pool holds for reuse. */
  cached: number;
}

/** Reports the pool of a device, by default of the default one. */
export function memory(device?: DeviceName): MemoryUsage {
  const { ordinal } = resolveDevice(device);
  native().sweep();
  return native().usage(ordinal);
}

/** Waits for queued work, then gives scratch and cached memory back to the system. */
export function trim(device?: DeviceName): void {
  refuseInCapture('trim');
  for (const { ordinal } of devicesInUse(device)) {
    native().sweep();
    native().trim(ordinal, true);
  }
}

export function formatBytes(bytes: number): string {
  const unit = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 5);
  return `${Number((bytes / 1024 ** unit).toPrecision(4))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'][unit]}`;
}

export function outOfMemory(device: Device, bytes: number): WarpgemmError {
  const [needed, inUse, total] = [bytes, native().usage(device.ordinal).inUse, device.target.memoryBytes].map(
    formatBytes,
  );
  return failure(
    'ERR_OUT_OF_MEMORY',
    `out of memory on ${device.id}: needed ${needed}, with ${inUse} of ${total} in use by warpgemm`,
  );
}

let collectGarbage: (() => void) | undefined;

function exposeCollector(): () => void {
  if (globalThis.gc) return () => globalThis.gc?.();
  const { setFlagsFromString } = process.getBuiltinModule('node:v8'); // at the top, it would slow the import
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as () => void;
  setFlagsFromString('--no-expose-gc');
  return collect;
}

/** Runs `attempt`, which allocates `bytes`. If memory runs out, frees all that can be freed and tries once more. */
export function withMemory<T>(device: Device, bytes: number, attempt: () => T): T {
  noteActivity();
  for (let reclaimed = false; ; reclaimed = true) {
    try {
      return attempt();
    } catch (error) {
      if (!hasCode(error, 'ERR_OUT_OF_MEMORY')) throw error;
      if (reclaimed) throw outOfMemory(device, bytes);
    }
    (collectGarbage ??= exposeCollector())();
    native().sweep();
    native().trim(device.ordinal, true);
  }
}

let active = false;
let idleTimer: NodeJS.Timeout | undefined;

function noteActivity(): void {
  active = true;
  idleTimer ??= setInterval(trimIfIdle, IDLE_MILLISECONDS).unref();
}

function trimIfIdle(): void {
  native().sweep();
  for (const { ordinal } of active ? [] : devicesInUse()) {
    try {
      native().trim(ordinal, false);
    } catch {
      // A device that has failed reports that to the program's next call, not to a timer.
    }
  }
  active = false;
}
