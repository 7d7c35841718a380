/** Operands in which two of every four neighbours are zero. */
import { zeros } from '../create';
import { HALF_DTYPES, type HalfDType } from '../dtype';
import { failure, mismatch } from '../errors';
import { Layout } from '../layout';
import { ceilDiv, roundUp } from '../math';
import { Matrix } from '../matrix';
import { checkOneOf, checkOptions } from '../options';
import { planSparsify } from '../plan/coding';
import { programFor } from '../program';
import { refuseInCapture } from '../recording';
import { consume, createTensor, signature } from '../tensor';
import { Coded } from './coded';
import { bundle, transposeFactor, unbundle, type Bundle, type Factor } from './coding';
import { decodeByRows } from './decode';

/** Of a pattern's line, and of the K in a stage (kernels/coded.h). */
const [STRIP_ROWS, STAGE_DEPTH] = [16, 128];

/** A 2:4 sparse operand. Made by `sparsify`. */
export class Sparse<D extends HalfDType = HalfDType> extends Coded {
  readonly dtype: D;

  /** @internal */
  constructor(factor: Required<Factor>) {
    super(factor);
    this.dtype = factor.layout.dtype as D;
  }

  /** A view with the last two axes swapped. */
  get T(): Sparse<D> {
    return new Sparse(transposeFactor(this.factorFor('T')));
  }

  /** The values as a dense matrix, zeros included. */
  toDense(): Matrix<D> {
    return new Matrix(decodeByRows(this.factorFor('toDense'), this.dtype));
  }
}

/** How `sparsify` stores a matrix of this layout. @internal */
export function sparseBundle({ dtype, shape }: Layout): Bundle {
  const [rows, cols] = shape.slice(-2);
  const values = new Layout(dtype, shape.with(-1, roundUp(cols, STAGE_DEPTH) / 2));
  return bundle(values, {
    annex: new Layout('i32', values.shape.with(-2, ceilDiv(rows, STRIP_ROWS))),
    block: [STRIP_ROWS, Math.max(cols, 1)],
    packed: { axis: -1, extent: cols },
  });
}

/**
 * Keeps two of every four values along the last axis, which for weights stored `[N, K]` is K. With `prune`, they are
 * the two of largest magnitude. Without it, this waits for the device, and throws unless the others are all zero.
 */
export function sparsify<D extends HalfDType>(w: Matrix<D>, options: { prune?: boolean } = {}): Sparse<D> {
  const source = Matrix.tensorOf('sparsify', w);
  checkOptions('sparsify', options, ['prune']);
  const { prune = false } = options;
  if (typeof prune !== 'boolean') throw mismatch('ERR_OPTION', 'sparsify: prune', 'true or false', prune);
  const { dtype, shape } = source.layout;
  checkOneOf('ERR_DTYPE', 'sparsify: the dtype of the matrix', dtype, HALF_DTYPES);
  if (shape.length < 2) throw mismatch('ERR_SHAPE', 'sparsify', 'a matrix with at least two axes', shape);
  if (!prune) refuseInCapture('sparsify without prune');

  const stored = sparseBundle(source.layout);
  const { device } = source.storage;
  const program = programFor(device, `sparsify ${prune} ${signature(source)}`, () =>
    planSparsify(source, stored.layout, stored.coding.annex, !prune),
  );
  using lost = prune ? undefined : zeros([1], { dtype: 'i32', device: device.id });
  const whole = createTensor(device, stored.whole, (out) =>
    program.run(1, 0, [out, source, lost && Matrix.tensorOf('sparsify', lost)]),
  );
  return consume(whole, () => {
    if (lost?.readSync()[0]) {
      throw failure(
        'ERR_ARGUMENT',
        'sparsify: the matrix is not 2:4 along its last axis: some four neighbours hold more than two values that are not zero. ' +
          'Pass { prune: true } to keep the two largest',
      );
    }
    return new Sparse(unbundle(stored, whole));
  });
}
