/** Runs a host product wherever it should finish first. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { resolveDevice, type Device } from '../device';
import { BYTES } from '../dtype';
import { native } from '../native';
import { peakRates } from '../plan/target';
import { multiplyInPlace, runsInPlace } from './direct';
import type { HostProduct } from './product';
import { multiplyStreamed } from './streamed';

const MIB = 2 ** 20;
const LIMITS = { resident: 256 * MIB, panel: 16 * MIB };
const TURN_BYTES = 16 * MIB;
/** A GPU's round trip with no data, and what it then moves in a second. */
const TRIP_SECONDS = 200e-6;
const LINK_BYTES_PER_SECOND = 20e9;
/** An asynchronous call may take the calling thread for this long. */
const BRIEF_SECONDS = 200e-6;

interface Choice {
  device: Device;
  /** On the CPU. */
  seconds: number;
}

/** Small calls never look for a GPU, so they do not pay for starting CUDA. */
function choose({ dtype, a, b }: HostProduct): Choice {
  const cpu = resolveDevice('cpu');
  const flops = 2 * a.rows * b.cols * a.cols;
  const bytes = (a.rows * a.cols + b.rows * b.cols + a.rows * b.cols) * BYTES[dtype];
  const rates = peakRates(cpu.target, cpu.target.kernels[0], dtype);
  const seconds = flops / rates.flopsPerSecond + bytes / rates.bytesPerSecond;
  return {
    device: seconds < TRIP_SECONDS + bytes / LINK_BYTES_PER_SECOND ? cpu : resolveDevice(undefined),
    seconds,
  };
}

export function multiply(product: HostProduct): void {
  const { device } = choose(product);
  if (device.id === 'cpu' && runsInPlace(product)) return multiplyInPlace(product);
  for (const pause of multiplyStreamed(product, device, { ...LIMITS, turn: Infinity })) {
    if (pause === 'queue') native().finish(device.ordinal);
  }
}

/** The arrays are only touched on the calling thread: nothing could stop them being detached under another. */
export async function multiplyAsync(product: HostProduct): Promise<void> {
  const { device, seconds } = choose(product);
  if (seconds < BRIEF_SECONDS && runsInPlace(product)) return multiplyInPlace(product);
  for (const pause of multiplyStreamed(product, device, { ...LIMITS, turn: TURN_BYTES })) {
    await (pause === 'queue' ? native().finished(device.ordinal) : nextTurn());
  }
}
