/** A rank as the collectives see it: its place, and the calls that it makes on its link. */
import { resolveDevice, type DeviceName } from '../device';
import { failure, mismatch } from '../errors';
import { afterWaiting } from '../queue';
import { refuseInCapture } from '../recording';
import type { Tensor } from '../tensor';
import type { Link, Transfer } from './link';

export class Member {
  #calls = 0;
  #closed = false;

  /** A single rank has no link. */
  constructor(
    readonly rank: number,
    readonly worldSize: number,
    readonly device: DeviceName,
    private readonly link?: Link,
  ) {
    afterWaiting.add(this.#afterWaiting);
  }

  readonly #afterWaiting = (device?: DeviceName): void => {
    if (device === undefined || resolveDevice(device).id === this.device) this.checkAlive('synchronize');
  };

  checkAlive(operation: string): void {
    const reason = this.#closed ? 'it was closed' : this.link?.failure();
    if (reason)
      throw failure('ERR_DISTRIBUTED', `${operation}: the group of rank ${this.rank} is down: ${reason}`);
  }

  /** Before a call that communicates. */
  admit(operation: string, { storage }: Tensor): void {
    refuseInCapture(operation);
    this.checkAlive(operation);
    if (storage.device.id !== this.device)
      throw mismatch(
        'ERR_DEVICE',
        operation,
        `a matrix on the group's device, ${this.device}`,
        storage.device.id,
      );
  }

  /**
   * One call, which every rank must describe alike. Each transfer that `work` starts runs beside what is queued
   * after it, until `work` returns. Its tensor must live until then.
   */
  exchange<T>(description: readonly unknown[], work: (start: (transfer: Transfer) => void) => T): T {
    const text = JSON.stringify([this.#calls++, ...description]);
    try {
      return work((transfer) => this.link?.start(text, transfer));
    } finally {
      this.link?.finish();
    }
  }

  get works(): boolean {
    return !this.#closed && !this.link?.failure();
  }

  async close(): Promise<void> {
    this.#closed = true;
    afterWaiting.delete(this.#afterWaiting);
    await this.link?.close();
  }
}
