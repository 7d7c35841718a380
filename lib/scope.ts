/** Freeing everything that a function made. */
import { isMap, isSet } from 'node:util/types';
import { failure, mismatch } from './errors';

/** A matrix or a graph. */
export abstract class Resource {
  constructor() {
    made?.push(this);
  }

  /** Frees it now instead of when it is collected. Calling it again does nothing. */
  abstract dispose(): void;

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** What must outlive a scope for this to be of use. @internal */
  parts(): unknown {
    return undefined;
  }
}

let made: Resource[] | undefined;

export function isThenable(value: unknown): boolean {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}

/** Runs `fn` and frees every matrix and graph that it made, except those in what it returns. */
export function scope<T>(fn: () => T): T {
  if (typeof fn !== 'function') throw mismatch('ERR_ARGUMENT', 'scope', 'a function', fn);
  const outer = made;
  const inner: Resource[] = (made = []);
  const kept = new Set<unknown>();
  try {
    const result = fn();
    if (isThenable(result)) {
      throw failure(
        'ERR_ARGUMENT',
        'scope: expected a synchronous function, but it returned a promise; await outside the scope',
      );
    }
    collect(result, kept);
    return result;
  } finally {
    made = outer;
    for (const resource of inner) {
      if (kept.has(resource)) outer?.push(resource);
      else resource.dispose();
    }
  }
}

/** Adds `root` and all that it holds. A Set visits what is added while it is being iterated. */
function collect(root: unknown, found: Set<unknown>): void {
  for (const value of found.add(root)) {
    if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) continue;
    const parts: Iterable<unknown> =
      value instanceof Resource
        ? [value.parts()]
        : isMap(value) || isSet(value)
          ? value.values()
          : Object.values(value);
    for (const part of parts) if (typeof part === 'object') found.add(part);
  }
}
