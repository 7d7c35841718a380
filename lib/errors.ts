import { inspect } from 'node:util';

export type ErrorCode =
  | 'ERR_ARGUMENT'
  | 'ERR_CAPTURE'
  | 'ERR_DEVICE'
  | 'ERR_DISPOSED'
  | 'ERR_DISTRIBUTED'
  | 'ERR_DTYPE'
  | 'ERR_FILE'
  | 'ERR_INDEX'
  | 'ERR_INTERNAL'
  | 'ERR_OPTION'
  | 'ERR_OUT_OF_MEMORY'
  | 'ERR_SHAPE';

/** Every error that warpgemm throws has a stable `code`. */
export interface WarpgemmError extends Error {
  code: ErrorCode;
  /** From `warpgemm/blas`: the name of the argument at fault. */
  argument?: string;
}

export function failure(code: ErrorCode, message: string, cause?: unknown): WarpgemmError {
  const error = Object.assign(new Error(message, cause === undefined ? undefined : { cause }), { code });
  Error.captureStackTrace(error, failure);
  return error;
}

/** A BLAS routine's argument is wrong. The classes are those that other JavaScript BLAS packages throw. */
export function badArgument(
  Kind: TypeErrorConstructor | RangeErrorConstructor,
  routine: string,
  argument: string,
  expected: string,
  received: unknown,
): WarpgemmError {
  const { message, code } = mismatch('ERR_ARGUMENT', `${routine}: ${argument}`, expected, received);
  return Object.assign(new Kind(message), { code, argument });
}

export function hasCode(error: unknown, code: ErrorCode): boolean {
  return (error as Partial<WarpgemmError> | undefined)?.code === code;
}

/** A short rendering of any value, for messages. */
export function show(value: unknown): string {
  if (Array.isArray(value) && value.length <= 16 && value.every((item) => typeof item === 'number')) {
    return `[${value.join(', ')}]`;
  }
  return inspect(value, { depth: 0, maxArrayLength: 4, maxStringLength: 60, breakLength: Infinity });
}

export function mismatch(
  code: ErrorCode,
  subject: string,
  expected: string,
  received: unknown,
): WarpgemmError {
  return failure(code, `${subject}: expected ${expected}, received ${show(received)}`);
}
