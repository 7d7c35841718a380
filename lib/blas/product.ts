/** A checked BLAS call: `c = alpha · a·b + beta · c`, all in host memory. */
import type { HostMatrix } from '../native';

export interface HostProduct {
  dtype: 'f32' | 'f64';
  alpha: number;
  beta: number;
  a: HostMatrix;
  b: HostMatrix;
  c: HostMatrix;
}

export function transposed({ array, offset, rows, cols, rowStride, colStride }: HostMatrix): HostMatrix {
  return { array, offset, rows: cols, cols: rows, rowStride: colStride, colStride: rowStride };
}

/** The least length of an array that holds the matrix, and the index of its first element in memory. */
export function boundsOf({ offset, rows, cols, rowStride, colStride }: HostMatrix): {
  first: number;
  end: number;
} {
  if (rows === 0 || cols === 0) return { first: 0, end: 0 };
  const down = (rows - 1) * rowStride;
  const across = (cols - 1) * colStride;
  return {
    first: offset + Math.min(down, 0) + Math.min(across, 0),
    end: offset + Math.max(down, 0) + Math.max(across, 0) + 1,
  };
}
