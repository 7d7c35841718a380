/** The two argument lists of the BLAS routines, checked. */
import { badArgument } from '../errors';
import { MAX_EXTENT } from '../layout';
import type { HostMatrix } from '../native';
import { boundsOf, transposed, type HostProduct } from './product';

export type Order = 'row-major' | 'column-major';
export type Transpose = 'no-transpose' | 'transpose' | 'conjugate-transpose';
type Values = HostMatrix['array'];

export type Arguments<T extends Values> = [
  order: Order,
  transA: Transpose,
  transB: Transpose,
  M: number,
  N: number,
  K: number,
  alpha: number,
  A: T,
  lda: number,
  B: T,
  ldb: number,
  beta: number,
  C: T,
  ldc: number,
];

export type StridedArguments<T extends Values> = [
  transA: Transpose,
  transB: Transpose,
  M: number,
  N: number,
  K: number,
  alpha: number,
  A: T,
  strideA1: number,
  strideA2: number,
  offsetA: number,
  B: T,
  strideB1: number,
  strideB2: number,
  offsetB: number,
  beta: number,
  C: T,
  strideC1: number,
  strideC2: number,
  offsetC: number,
];

/** Where a matrix of this stored size lies in its array. */
type Placer = (name: 'A' | 'B' | 'C', rows: number, cols: number) => HostMatrix;

const ORDERS: readonly Order[] = ['row-major', 'column-major'];
const TRANSPOSES: readonly Transpose[] = ['no-transpose', 'transpose', 'conjugate-transpose'];
const ARRAY_TYPES = { f32: 'Float32Array', f64: 'Float64Array' };

export class Checker {
  constructor(
    readonly routine: string,
    private readonly dtype: HostProduct['dtype'],
  ) {}

  /** Undefined if the call changes nothing. */
  plain([order, transA, transB, M, N, K, alpha, A, lda, B, ldb, beta, C, ldc]: Arguments<Values>):
    HostProduct | undefined {
    const rowMajor = this.#oneOf('order', order, ORDERS) === 'row-major';
    return this.#product(transA, transB, M, N, K, alpha, beta, (name, rows, cols) => {
      const [array, lead, leadName] =
        name === 'A' ? [A, lda, 'lda'] : name === 'B' ? [B, ldb, 'ldb'] : [C, ldc, 'ldc'];
      this.#whole(leadName, lead, Math.max(rowMajor ? cols : rows, 1));
      return { array, offset: 0, rows, cols, rowStride: rowMajor ? lead : 1, colStride: rowMajor ? 1 : lead };
    });
  }

  strided(given: StridedArguments<Values>): HostProduct | undefined {
    const [transA, transB, M, N, K, alpha] = given;
    return this.#product(transA, transB, M, N, K, alpha, given[14], (name, rows, cols) => {
      const at = name === 'A' ? 6 : name === 'B' ? 10 : 15;
      const [array, rowStride, colStride, offset] = given.slice(at, at + 4) as [
        Values,
        number,
        number,
        number,
      ];
      const stride = (axis: number, value: number): number => {
        if (name === 'C' && value === 0)
          throw badArgument(RangeError, this.routine, `strideC${axis}`, 'a stride other than 0', value);
        return this.#whole(`stride${name}${axis}`, value, -Number.MAX_SAFE_INTEGER);
      };
      return {
        array,
        rows,
        cols,
        rowStride: stride(1, rowStride),
        colStride: stride(2, colStride),
        offset: this.#whole(`offset${name}`, offset, 0),
      };
    });
  }

  #product(
    transA: Transpose,
    transB: Transpose,
    m: number,
    n: number,
    k: number,
    alpha: number,
    beta: number,
    place: Placer,
  ): HostProduct | undefined {
    const turnsA = this.#oneOf('transA', transA, TRANSPOSES) !== 'no-transpose';
    const turnsB = this.#oneOf('transB', transB, TRANSPOSES) !== 'no-transpose';
    this.#whole('M', m, 0, MAX_EXTENT);
    this.#whole('N', n, 0, MAX_EXTENT);
    this.#whole('K', k, 0, MAX_EXTENT);
    alpha = this.#scalar('alpha', alpha);
    beta = this.#scalar('beta', beta);
    const a = turnsA ? transposed(place('A', k, m)) : place('A', m, k);
    const b = turnsB ? transposed(place('B', n, k)) : place('B', k, n);
    const c = place('C', m, n);

    // Without a product, A and B are never read.
    const scalesOnly = alpha === 0 || k === 0;
    if (m === 0 || n === 0 || (scalesOnly && beta === 1)) return undefined;
    const { dtype } = this;
    if (!scalesOnly)
      return {
        dtype,
        alpha,
        beta,
        a: this.#within('A', a),
        b: this.#within('B', b),
        c: this.#within('C', c),
      };
    return { dtype, alpha: 1, beta, a: { ...c, cols: 0 }, b: { ...c, rows: 0 }, c: this.#within('C', c) };
  }

  #oneOf<T>(name: string, value: T, allowed: readonly T[]): T {
    if (allowed.includes(value)) return value;
    throw badArgument(TypeError, this.routine, name, `one of ${allowed.join(', ')}`, value);
  }

  #whole(name: string, value: number, least: number, most = Number.MAX_SAFE_INTEGER): number {
    if (!Number.isInteger(value)) throw badArgument(TypeError, this.routine, name, 'a whole number', value);
    if (value >= least && value <= most) return value;
    throw badArgument(
      RangeError,
      this.routine,
      name,
      value < least ? `at least ${least}` : `at most ${most}`,
      value,
    );
  }

  #scalar(name: string, value: unknown): number {
    if (typeof value !== 'number') throw badArgument(TypeError, this.routine, name, 'a number', value);
    return this.dtype === 'f32' ? Math.fround(value) : value;
  }

  #within(name: string, matrix: HostMatrix): HostMatrix {
    const { array, offset } = matrix;
    const type = ARRAY_TYPES[this.dtype];
    if (!ArrayBuffer.isView(array) || array[Symbol.toStringTag] !== type)
      throw badArgument(TypeError, this.routine, name, `a ${type}`, array);
    const { first, end } = boundsOf(matrix);
    if (first < 0)
      throw badArgument(
        RangeError,
        this.routine,
        `offset${name}`,
        `at least ${offset - first} for its strides`,
        offset,
      );
    if (end > array.length)
      throw badArgument(RangeError, this.routine, name, `at least ${end} elements`, array.length);
    return matrix;
  }
}
