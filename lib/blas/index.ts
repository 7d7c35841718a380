/** `warpgemm/blas`: `C = alpha · op(A)·op(B) + beta · C` on typed arrays, with the arguments of reference BLAS. */
import type { HostMatrix } from '../native';
import { refuseInCapture } from '../recording';
import { Checker, type Arguments, type StridedArguments } from './arguments';
import type { HostProduct } from './product';
import { multiply, multiplyAsync } from './run';

export type { Order, Transpose } from './arguments';

/** Both forms give back `C`. */
export interface Routine<T extends HostMatrix['array'], Result> {
  (...given: Arguments<T>): Result;
  /** With a stride for each axis and an offset, in elements. */
  ndarray(...given: StridedArguments<T>): Result;
}

function routine<T extends HostMatrix['array'], Result>(
  check: Checker,
  run: (product: HostProduct | undefined, c: T) => Result,
): Routine<T, Result> {
  const start = (product: HostProduct | undefined, c: T): Result => {
    refuseInCapture(check.routine);
    return run(product, c);
  };
  return Object.assign((...given: Arguments<T>) => start(check.plain(given), given[12]), {
    ndarray: (...given: StridedArguments<T>) => start(check.strided(given), given[15]),
  });
}

function now<T>(product: HostProduct | undefined, c: T): T {
  if (product) multiply(product);
  return c;
}

async function later<T>(product: HostProduct | undefined, c: T): Promise<T> {
  if (product) await multiplyAsync(product);
  return c;
}

export const sgemm: Routine<Float32Array, Float32Array> = routine(new Checker('sgemm', 'f32'), now);
export const dgemm: Routine<Float64Array, Float64Array> = routine(new Checker('dgemm', 'f64'), now);

/** Leaves the event loop free. Leave the arrays alone until the promise settles. */
export const sgemmAsync: Routine<Float32Array, Promise<Float32Array>> = routine(
  new Checker('sgemmAsync', 'f32'),
  later,
);
/** Leaves the event loop free. Leave the arrays alone until the promise settles. */
export const dgemmAsync: Routine<Float64Array, Promise<Float64Array>> = routine(
  new Checker('dgemmAsync', 'f64'),
  later,
);
