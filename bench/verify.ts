/** Checks timed results against FP64 sums made on the host. */
import { scope, zeros, type Matrix, type OperandDType, type Precision } from '../lib';
import type { OperandSet } from './operands';

const UNIT_ROUNDOFF: Record<OperandDType, number> = {
  f64: 2 ** -53,
  f32: 2 ** -24,
  f16: 2 ** -11,
  bf16: 2 ** -8,
};
const BLOCK = 4;

interface Block {
  of(matrix: Matrix): Matrix;
  expected: number[];
  allowed: number[];
}

/** Blocks of the result: in its first corner, in its last, and between them. */
export class Sample {
  readonly #blocks: Block[];

  constructor(
    private readonly set: OperandSet,
    precision?: Precision,
  ) {
    const [m, k] = set.a.shape.slice(-2);
    const n = set.b.shape[set.b.shape.length - 1];
    const places = [
      [0, 0],
      [0.37, 0.71],
      [0.83, 0.23],
      [1, 1],
    ];
    this.#blocks = places.map(([down, across]) => {
      const cut = (matrix: Matrix, axis: number, place: number, length: number): Matrix => {
        const extent = matrix.shape.at(axis) ?? 1;
        const start = Math.floor(Math.max(extent - length, 0) * place);
        return matrix.shape.length < -axis
          ? matrix
          : matrix.slice(axis, start, Math.min(start + length, extent));
      };
      const rowsOf = (matrix: Matrix): Matrix => cut(cut(matrix, -3, across, 1), -2, down, BLOCK);
      const [a, b] = scope(() => [
        rowsOf(set.a).readSync(),
        cut(cut(set.b, -3, across, 1), -1, across, BLOCK).T.readSync(),
      ]);
      const block: Block = { of: (out) => cut(rowsOf(out), -1, across, BLOCK), expected: [], allowed: [] };
      for (let row = 0; row < Math.min(m, BLOCK); row++) {
        for (let col = 0; col < Math.min(n, BLOCK); col++) {
          let [sum, magnitude] = [0, 0];
          for (let i = 0; i < k; i++) {
            sum += a[row * k + i] * b[col * k + i];
            magnitude += Math.abs(a[row * k + i] * b[col * k + i]);
          }
          // One rounding of the result, and sums of terms with random signs. TF32 also rounds both factors.
          const sumError =
            64 * UNIT_ROUNDOFF[set.a.dtype === 'f64' ? 'f64' : 'f32'] * magnitude +
            (precision === 'tf32' ? 2 ** -10 * magnitude : 0);
          block.expected.push(sum);
          block.allowed.push(
            UNIT_ROUNDOFF[set.out.dtype] * Math.abs(sum) +
              sumError +
              (set.out.dtype === 'f16' ? 2 ** -25 : 0),
          );
        }
      }
      return block;
    });
  }

  /** Whether `compute` writes the right result. */
  confirms(compute: () => void): boolean {
    return scope(() => {
      const { out } = this.set;
      for (const block of this.#blocks)
        block.of(out).write(zeros(block.of(out).shape, { dtype: out.dtype, device: out.device }));
      compute();
      return this.#blocks.every((block) =>
        block
          .of(out)
          .readSync()
          .every((value, i) => Math.abs(value - block.expected[i]) <= block.allowed[i]),
      );
    });
  }
}
