/** Recording operations once and replaying them at the cost of one launch. */
import { failure, mismatch } from './errors';
import { native } from './native';
import { recording, refuseInCapture } from './recording';
import { isThenable, Resource } from './scope';

/** What `capture` recorded. It keeps the memory of every matrix it uses until it is disposed or collected. */
export class Graph<T = unknown> extends Resource {
  /** What the captured function returned. Each replay overwrites the matrices in it. */
  readonly result: T;
  #handle: number | undefined;

  /** @internal */
  constructor(result: T) {
    super();
    this.result = result;
    this.#handle = native().endCapture(this);
  }

  /** Queues the recorded operations. */
  replay(): void {
    if (this.#handle === undefined) throw failure('ERR_DISPOSED', 'replay: the graph has been disposed');
    native().replay(this.#handle);
  }

  dispose(): void {
    if (this.#handle !== undefined) native().release(this.#handle);
    this.#handle = undefined;
  }

  /** @internal */
  override parts(): unknown {
    return this.result;
  }
}

/** Records the device operations of `fn` without running them. Scalars and shapes are frozen. */
export function capture<T>(fn: () => T): Graph<T> {
  if (typeof fn !== 'function') throw mismatch('ERR_ARGUMENT', 'capture', 'a function', fn);
  refuseInCapture('capture');
  native().beginCapture();
  recording.active = true;
  try {
    const result = fn();
    if (isThenable(result))
      throw failure('ERR_CAPTURE', 'capture: expected a synchronous function, but it returned a promise');
    return new Graph(result);
  } finally {
    recording.active = false;
    native().cancelCapture();
  }
}
