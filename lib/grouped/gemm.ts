import { gatherInto } from '../between/take';
import type { Call } from '../call';
import { shapeOf } from '../coded/coding';
import { formatOf } from '../coded/format';
import type { NarrowOperand, Operand, PartnerOf, ResultOf } from '../coded/operand';
import { runnable } from '../coded/runnable';
import { denseCopy } from '../copy';
import {
  isKernelDType,
  RESULT_DTYPES,
  sumDType,
  type FactorDType,
  type FloatDType,
  type OperandDType,
  type ResultDType,
} from '../dtype';
import { multiply } from '../gemm';
import { Layout } from '../layout';
import { Matrix } from '../matrix';
import { formOf, isHopper, type Kernel } from '../plan/catalogue';
import { planCombine } from '../plan/combine';
import { Slot } from '../plan/step';
import { kernelsFor } from '../plan/target';
import { checkOutDType } from '../problem';
import { runHelper } from '../program';
import { checkDestination, deliver, type OutOptions } from '../result';
import { createTensor, keeping, overlaps, type Keep, type Tensor } from '../tensor';
import { checkGroupedCall, type GroupedCall, type GroupedOptions } from './call';

/**
 * Queues a mixture of experts: the rows of `a`, which is `[tokens, K]`, fall into consecutive groups, and group e is
 * multiplied by `b[e]`, which is `[K, N]`. Returns `options.out`, or else a new matrix.
 */
export function groupedGemm<D extends OperandDType, Out extends FloatDType = D>(
  a: Matrix<D>,
  b: Matrix<NoInfer<D>>,
  options: GroupedOptions<Out>,
): Matrix<NoInfer<Out>>;
/** The same for FP8, `i8`, quantized and sparse operands. */
export function groupedGemm<
  A extends NarrowOperand,
  B extends PartnerOf<A>,
  Out extends ResultDType = ResultOf<A, B>,
>(a: A, b: B, options: GroupedOptions<Out>): Matrix<NoInfer<Out>>;
export function groupedGemm(
  a: Operand,
  b: Operand,
  options: GroupedOptions<ResultDType>,
): Matrix<ResultDType> {
  return keeping((keep) => {
    const call = checkGroupedCall(a, b, options, keep);
    if (call.combine) return combine(call, call.combine, options, keep);
    const result = multiply(productOf(call, keep));
    return options.out ?? new Matrix(result);
  });
}

function kernelGathers(call: Call): boolean {
  if (formatOf(call) !== 'dense') return true;
  const { a, kernel, gated, precision = 'full' } = call;
  const kind = {
    format: 'dense',
    dtype: a.layout.dtype as FactorDType,
    precision,
    form: formOf(gated, true),
  } as const;
  const gathers = (entry: Kernel): boolean => isHopper(entry) && (kernel ?? entry.name) === entry.name;
  return a.layout.shape[1] > 0 && kernelsFor(a.storage.device.target, kind).some(gathers);
}

/** The call as a kernel takes it: with contiguous rows, gathered beforehand unless the kernel does that. */
export function productOf(given: GroupedCall, keep: Keep): Call {
  const call = runnable(given, keep);
  const { a, groups } = call;
  const { device } = a.storage;
  const { dtype, shape, strides } = a.layout;
  const product = call.combine ? { ...call, out: undefined, outDtype: sumDType(dtype) } : call;
  if (!groups.rows || kernelGathers(call))
    return shape[1] > 1 && strides[1] !== 1 ? { ...product, a: { ...a, ...keep(denseCopy(a)) } } : product;

  const { offsets, rows, checks } = groups;
  const layout = new Layout(dtype, [rows.layout.size, shape[1]]);
  const gathered = keep(
    createTensor(device, layout, (out) => gatherInto({ out, source: a, rows, offsets }, checks)),
  );
  return { ...product, a: gathered, groups: { offsets, checks } };
}

/** The experts' rows keep the precision of the sums, so the result is still rounded once. */
function combine(
  call: GroupedCall,
  { rows, weights, checks }: NonNullable<GroupedCall['combine']>,
  options: OutOptions,
  keep: Keep,
): Matrix<ResultDType> {
  const shape = [rows.layout.shape[0], shapeOf(call.b)[2] >> (call.gated ? 1 : 0)];
  const destination = checkDestination(
    'groupedGemm',
    call.a,
    shape,
    options,
    RESULT_DTYPES,
    checkOutDType(call),
  );
  const source = keep(multiply(productOf(call, keep)));
  return deliver(destination, {
    dtype: isKernelDType(destination.dtype, source.layout.dtype) ? undefined : source.layout.dtype,
    suits: (out) => !overlaps(out, weights) && !overlaps(out, rows),
    fill: (out) =>
      runHelper(
        `combine ${checks}`,
        Object.assign([out, source, weights] as [Tensor, Tensor, Tensor], { [Slot.rows]: rows }),
        () => planCombine({ out, source, rows, weights }, checks),
      ),
  });
}
