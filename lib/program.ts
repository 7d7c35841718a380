/** Plans handed to the addon, ready to run on any tensors that fit them. */
import { LRUCache } from 'lru-cache';
import type { Device } from './device';
import { withMemory } from './memory';
import { native, type HostMatrix } from './native';
import type { Steps } from './plan/step';
import type { Target } from './plan/target';
import { signature, type Tensor } from './tensor';

export class Program {
  readonly #handle: number;
  readonly #scratchBytes: number;

  constructor(
    readonly device: Device,
    plan: Steps,
  ) {
    this.#handle = withMemory(device, 0, () => native().prepare(this, device.ordinal, plan));
    this.#scratchBytes = plan.scratchBytes;
  }

  /** Queues the program. Tensors come in the order of `Slot`. */
  run(alpha: number, beta: number, tensors: readonly (Tensor | undefined)[]): void {
    const places: number[] = [];
    for (const tensor of tensors) places.push(tensor?.storage.handle ?? -1, tensor?.offset ?? 0);
    withMemory(this.device, this.#scratchBytes, () => native().run(this.#handle, alpha, beta, ...places));
  }

  /** Runs a program of the CPU at once, on host matrices in the order of `Slot`. */
  runOnHost(alpha: number, beta: number, matrices: readonly HostMatrix[]): void {
    const places: (NodeJS.TypedArray | number)[] = [];
    for (const { array, offset } of matrices) places.push(array, offset * array.BYTES_PER_ELEMENT);
    native().runOnArrays(this.#handle, alpha, beta, ...places);
  }

  release(): void {
    native().release(this.#handle);
  }
}

/** A bounded cache, so that a stream of new shapes takes no more and more memory. */
export function programCache<T extends { program: Program }>(): LRUCache<string, T> {
  return new LRUCache<string, T>({ max: 2048, dispose: ({ program }) => program.release() });
}

const helpers = programCache();

/** Calls with the same device and `key` must have the same plan. Keys start with the name of their operation. */
export function programFor(device: Device, key: string, plan: () => Steps): Program {
  const whole = `${device.ordinal} ${key}`;
  let entry = helpers.get(whole);
  if (!entry) helpers.set(whole, (entry = { program: new Program(device, plan()) }));
  return entry.program;
}

/** Queues the program that `plan` makes for these tensors, which come in the order of `Slot`. `name` covers all else that it depends on. */
export function runHelper(
  name: string,
  tensors: readonly [Tensor, ...(Tensor | undefined)[]],
  plan: (target: Target) => Steps,
  alpha = 1,
): void {
  const { device } = tensors[0].storage;
  let key = name;
  for (const tensor of tensors) key += ` ${tensor ? signature(tensor) : 0}`;
  programFor(device, key, () => plan(device.target)).run(alpha, 0, tensors);
}
