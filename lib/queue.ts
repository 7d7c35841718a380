/** Waiting for this thread's queues. */
import { devicesInUse, type DeviceName } from './device';
import { native } from './native';
import { refuseInCapture } from './recording';

/** Each throws if work that has ended, on this device or on any, failed for a reason that no device knows of. */
export const afterWaiting = new Set<(device?: DeviceName) => void>();

/** Waits for all work queued so far, on one device or on all. */
export function synchronize(device?: DeviceName): Promise<void> {
  refuseInCapture('synchronize');
  return allOf(devicesInUse(device).map(({ ordinal }) => native().finished(ordinal))).then(() => {
    for (const check of afterWaiting) check(device);
  });
}

/** Waits, without blocking, until about 250 more launches can be queued without blocking. */
export function ready(device?: DeviceName): Promise<void> {
  refuseInCapture('ready');
  return allOf(devicesInUse(device).map(({ ordinal }) => native().room(ordinal)));
}

async function allOf(waits: Promise<void>[]): Promise<void> {
  await Promise.all(waits);
}
