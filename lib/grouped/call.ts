/** The arguments of groupedGemm(), checked and brought to the device. */
import { checkCall, GEMM_OPTIONS, type Call, type GemmOptions } from '../call';
import { FLOAT_DTYPES, sumDType, type FloatDType, type ResultDType } from '../dtype';
import { mismatch, show } from '../errors';
import type { HostData } from '../host-data';
import { place, placeIndices, type Indices } from '../indices';
import { sameShape } from '../layout';
import { Matrix } from '../matrix';
import { checkOptions } from '../options';
import type { Keep, Tensor } from '../tensor';

export interface GroupedOptions<Out extends ResultDType = FloatDType> extends GemmOptions<Out> {
  /** For each expert, the row at which its rows end. Rows past the last are zero. */
  offsets: Indices;
  /** For each row of the product, the row of `a` that it takes. By default, those of `a` in order. */
  rows?: Indices;
  /** `[experts, N]`, or `[N]` for all. */
  bias?: Matrix<FloatDType>;
  /** Both `[outputs, topK]`. Each row of the result is the sum of these rows of the product, times these weights. */
  combine?: { rows: Indices; weights: HostData | Matrix<FloatDType> };
}

export interface GroupedCall extends Call {
  groups: NonNullable<Call['groups']>;
  combine?: { rows: Tensor; weights: Tensor; checks: boolean };
}

const OPERATION = 'groupedGemm';
const OPTIONS = [...GEMM_OPTIONS, 'offsets', 'rows', 'combine'];
const MAX_EXPERTS = 65536;

/** `keep` is given each tensor that is made for the call. */
export function checkGroupedCall(
  left: unknown,
  right: unknown,
  options: GroupedOptions<ResultDType>,
  keep: Keep,
): GroupedCall {
  const call = checkCall(left, right, options, OPERATION, OPTIONS);
  const { a, b } = call;
  if (a.layout.shape.length !== 2)
    throw mismatch('ERR_SHAPE', `${OPERATION}: a`, 'shape [tokens, K]', a.layout.shape);
  const [experts] = b.layout.shape;
  if (b.layout.shape.length !== 3 || experts < 1 || experts > MAX_EXPERTS)
    throw mismatch(
      'ERR_SHAPE',
      `${OPERATION}: b`,
      `shape [experts, K, N], with 1 to ${MAX_EXPERTS} experts`,
      b.layout.shape,
    );

  const indices = (name: string, given: unknown, rank: number, most: number, rising = false): Tensor => {
    const tensor = placeIndices(OPERATION, name, given, a, most, keep, rising);
    if (tensor.layout.shape.length === rank) return tensor;
    throw mismatch(
      'ERR_SHAPE',
      `${OPERATION}: ${name}`,
      rank === 1 ? 'one axis' : 'shape [outputs, topK]',
      tensor.layout.shape,
    );
  };

  const rows =
    options.rows === undefined ? undefined : indices('rows', options.rows, 1, a.layout.shape[0] - 1);
  const [rowCount] = (rows ?? a).layout.shape;
  const offsets = indices('offsets', options.offsets, 1, rowCount, true);
  if (offsets.layout.size !== experts)
    throw mismatch(
      'ERR_SHAPE',
      `${OPERATION}: offsets`,
      `one for each of the ${experts} experts`,
      offsets.layout.size,
    );
  const groups = {
    offsets,
    rows,
    checks: options.offsets instanceof Matrix || options.rows instanceof Matrix,
  };
  if (options.combine === undefined) return { ...call, groups };

  checkOptions(`${OPERATION}: combine`, options.combine, ['rows', 'weights']);
  const chosen = indices('combine.rows', options.combine.rows, 2, rowCount - 1);
  const sums = sumDType(a.layout.dtype);
  const dtypes = [sums, ...FLOAT_DTYPES.filter((dtype) => dtype !== sums)];
  const weights = place(`${OPERATION}: combine.weights`, options.combine.weights, a, dtypes, keep);
  if (!sameShape(weights.layout.shape, chosen.layout.shape))
    throw mismatch(
      'ERR_SHAPE',
      `${OPERATION}: combine.weights`,
      `shape ${show(chosen.layout.shape)}, like combine.rows`,
      weights.layout.shape,
    );
  return {
    ...call,
    groups,
    combine: { rows: chosen, weights, checks: options.combine.rows instanceof Matrix },
  };
}
