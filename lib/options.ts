import { failure, mismatch, type ErrorCode } from './errors';

/** Refuses anything but an object whose keys are all among `known`. */
export function checkOptions(operation: string, options: unknown, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw mismatch('ERR_OPTION', operation, 'an options object', options);
  }
  for (const name in options) {
    if (!known.includes(name)) {
      throw failure(
        'ERR_OPTION',
        `${operation}: unknown option '${name}'; expected one of ${known.join(', ')}`,
      );
    }
  }
}

export function checkWhole(subject: string, value: unknown, least: number, most = Infinity): number {
  if (typeof value === 'number' && Number.isSafeInteger(value) && value >= least && value <= most)
    return value;
  throw mismatch(
    'ERR_OPTION',
    subject,
    `a whole number from ${least} ${most < Infinity ? `to ${most}` : 'up'}`,
    value,
  );
}

export function checkOneOf<T extends string>(
  code: ErrorCode,
  subject: string,
  value: unknown,
  allowed: readonly T[],
): T {
  if (allowed.includes(value as T)) return value as T;
  throw mismatch(code, subject, `one of ${allowed.join(', ')}`, value);
}
