/** One product to time. */
import { BYTES, type OperandDType, type Precision } from '../lib/dtype';

/** Whether `a`, then `b`, is stored as it is (n) or transposed (t). Model weights, stored [N, K], are `nt`. */
export const LAYOUTS = ['nn', 'nt', 'tn', 'tt'] as const;
export type LayoutName = (typeof LAYOUTS)[number];

export interface Case {
  m: number;
  n: number;
  k: number;
  batches: number;
  layout: LayoutName;
  dtype: OperandDType;
  /** Of `f32`. */
  precision?: Precision;
  /** Elements by which the operands and the output start into their storage. */
  offset?: number;
  /** Each call's result is the next one's `a`, so N must equal K. */
  chained?: boolean;
  kernel?: string;
  name?: string;
  /** Cases of a suite that are summarised together. */
  group?: string;
}

export function shapeLabel({ m, n, k, batches, offset }: Case): string {
  const shape = `${m}×${n}×${k}`;
  return (batches > 1 ? `${batches}×(${shape})` : shape) + (offset ? ` +${offset}` : '');
}

/** The dtype, or what is made of it. */
export function arithmeticOf({ dtype, precision = 'full' }: Case): string {
  return precision === 'full' ? dtype : `${dtype} ${precision}`;
}

export function flopsOf({ m, n, k, batches }: Case): number {
  return 2 * m * n * k * batches;
}

/** Each operand read once and the output written once. */
export function bytesOf({ m, n, k, batches, dtype }: Case): number {
  return (m * k + k * n + m * n) * batches * BYTES[dtype];
}
