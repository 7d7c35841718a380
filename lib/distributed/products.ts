/** Products whose weights are split among the ranks. Large ones go in bands of rows, each sent while the next is multiplied. */
import { checkCall, type Call, type GemmOptions } from '../call';
import type { Operand } from '../coded/operand';
import { zeros } from '../create';
import { problemOf } from '../dispatch';
import { BYTES, FLOAT_DTYPES, RESULT_DTYPES, sumDType, type DType, type ResultDType } from '../dtype';
import { failure, mismatch } from '../errors';
import { gemm } from '../gemm';
import type { Layout } from '../layout';
import { clamp, product } from '../math';
import { Matrix } from '../matrix';
import { checkOptions } from '../options';
import { checkDestination, deliver } from '../result';
import { scope } from '../scope';
import { keeping, type Tensor } from '../tensor';
import { checkWholeShape, type GatherOptions } from './collectives';
import type { Member } from './member';
import { Parts } from './parts';
import { shardRange } from './shard';

export interface ColumnOptions<Out extends ResultDType> extends GemmOptions<Out> {
  /** Gives every rank all the columns. Unless the shards are equal, say how many there are. */
  gather?: boolean | Omit<GatherOptions, 'axis'>;
}

type Options = GemmOptions<ResultDType>;
const multiply = gemm as (a: Operand, b: Operand, options: Options) => Matrix<ResultDType>;

/** A smaller band wastes the link, or leaves the product with too few tiles. */
const [BAND_BYTES, BAND_ROWS, MOST_BANDS] = [2 ** 22, 256, 4];

/** Cuts anything that broadcasts to the result, and `a`. */
type Band = <T extends Operand | Matrix | undefined>(whole: T) => T;

function bandsOf(a: Operand, shape: readonly number[], dtype: DType): Band[] {
  const rows = a instanceof Matrix && a.shape.length > 1 ? a.shape[a.shape.length - 2] : 1;
  const count = clamp(
    Math.floor(Math.min((product(shape) * BYTES[dtype]) / BAND_BYTES, rows / BAND_ROWS)),
    1,
    MOST_BANDS,
  );
  return Array.from({ length: count }, (_, rank): Band => {
    const [start, end] = shardRange(rows, { rank, worldSize: count }, 128);
    return (whole) =>
      count > 1 && whole instanceof Matrix && whole.shape.at(-2) === rows
        ? (whole.slice(-2, start, end) as typeof whole)
        : whole;
  });
}

/** The layout of this rank's own product. */
function checkProduct(member: Member, operation: string, call: Call): Layout {
  member.admit(operation, call.a);
  if (call.b.layout.shape.length < 2)
    throw mismatch('ERR_SHAPE', `${operation}: b`, 'at least two axes', call.b.layout.shape);
  return problemOf(call).result;
}

function matrixOf(tensor: Tensor): Matrix<ResultDType> {
  return new Matrix({ ...tensor, storage: tensor.storage.retain() });
}

export function columnParallel(
  member: Member,
  a: Operand,
  b: Operand,
  options: ColumnOptions<ResultDType>,
): Matrix<ResultDType> {
  if (options?.gather === undefined) return multiply(a, b, options);
  const { gather, out, ...rest } = options;
  if (gather === false) return multiply(a, b, { ...rest, out });
  const split = gather === true ? {} : gather;
  checkOptions('columnParallel: gather', split, ['extent', 'multiple']);
  const own = { ...rest, outDtype: rest.outDtype ?? (out instanceof Matrix ? out.dtype : undefined) };
  const call = checkCall(a, b, own, 'columnParallel');
  const part = checkProduct(member, 'columnParallel', call);
  const { dtype } = part;
  const axis = part.shape.length - 1;
  const shape = checkWholeShape('columnParallel: the product', member, part, axis, split);
  const destination = checkDestination('columnParallel', call.a, shape, options, RESULT_DTYPES, dtype);
  if (member.worldSize === 1) return multiply(a, b, { ...rest, out });

  const bands = bandsOf(a, shape, dtype);
  const fill = (whole: Tensor): void =>
    keeping((keep) =>
      scope(() => {
        const targets = bands.map((band) => band(matrixOf(whole)));
        const gathered = member.exchange(
          ['columnParallel', dtype, shape, split.multiple ?? 1, bands.length],
          (start) =>
            bands.map((band, index) => {
              const parts = new Parts(member, dtype, targets[index].shape, axis, split.multiple, keep);
              multiply(band(a), b, { ...own, c: band(own.c), out: matrixOf(parts.own) });
              start({ kind: 'allGather', data: parts.data });
              return parts;
            }),
        );
        gathered.forEach((parts, index) => parts.copyTo(Matrix.tensorOf('out', targets[index])));
      }),
    );
  return deliver(destination, { suits: () => true, fill });
}

export function rowParallel(member: Member, a: Operand, b: Operand, options: Options): Matrix<ResultDType> {
  if (member.worldSize === 1) return multiply(a, b, options);
  const call = checkCall(a, b, options, 'rowParallel');
  const { dtype, shape } = checkProduct(member, 'rowParallel', call);
  if (dtype === 'i32')
    throw failure(
      'ERR_DTYPE',
      'rowParallel: sums in FP32, which would round an i32 result; pass a float outDtype, or use gemm and allReduce',
    );
  const { alpha, beta, c, bias, activation, gated, precision, kernel } = options;
  const sums = sumDType(call.a.layout.dtype);

  const bands = bandsOf(a, shape, sums);
  const fill = (whole: Tensor): void =>
    scope(() => {
      const description = [
        'rowParallel',
        call.a.layout.dtype,
        call.b.layout.dtype,
        shape,
        !!gated,
        bands.length,
      ];
      const totals = member.exchange(description, (start) =>
        bands.map((band) => {
          const once = member.rank === 0 && { c: band(c), beta };
          const partial = multiply(band(a), b, {
            alpha,
            precision,
            kernel,
            outDtype: sums,
            ...once,
          }) as Matrix<'f32'>;
          start({ kind: 'allReduce', data: Matrix.tensorOf('sums', partial) });
          return partial;
        }),
      );
      // A product with no K is only its epilogue.
      const nothing = zeros([0, ...totals[0].shape.slice(-1)], { dtype: sums, device: member.device });
      totals.forEach((total, index) =>
        multiply(total.slice(-1, 0, 0), nothing, {
          c: total,
          bias,
          activation,
          gated,
          out: bands[index](matrixOf(whole)),
        }),
      );
    });
  return deliver(checkDestination('rowParallel', call.a, shape, options, FLOAT_DTYPES, dtype), {
    suits: () => true,
    fill,
  });
}
