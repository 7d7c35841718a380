/** add(), multiply() and sum(). */
import { beside } from '../call';
import { failure, mismatch, show } from '../errors';
import { broadcastShapes } from '../layout';
import type { Matrix } from '../matrix';
import { checkOptions } from '../options';
import { planArithmetic } from '../plan/map';
import { planSum } from '../plan/rows';
import { runHelper } from '../program';
import { checkDestination, type OutOptions } from '../result';
import { checkOperand, compute, NUMBER_DTYPES, type NumberDType } from './operands';

const OPTIONS = ['out', 'outDtype'];

function combine<Out extends NumberDType>(
  operation: 'add' | 'multiply',
  left: unknown,
  right: unknown,
  options: OutOptions,
): Matrix<Out> {
  checkOptions(operation, options, OPTIONS);
  const a = checkOperand(`${operation}: a`, left, NUMBER_DTYPES);
  const b = typeof right === 'number' ? undefined : beside(a, `${operation}: b`, right);
  if (b && b.layout.dtype !== a.layout.dtype)
    throw mismatch(
      'ERR_DTYPE',
      `${operation}: b`,
      `${a.layout.dtype}, like a (see to({ dtype }))`,
      b.layout.dtype,
    );
  const shape = broadcastShapes(a.layout.shape, b?.layout.shape ?? []);
  if (!shape)
    throw failure(
      'ERR_SHAPE',
      `${operation}: shapes ${show(a.layout.shape)} and ${show(b?.layout.shape)} do not broadcast`,
    );
  return compute(
    checkDestination(operation, a, shape, options, NUMBER_DTYPES),
    [a, b] as const,
    (out, [x, y]) =>
      runHelper(
        operation,
        [out, x, y],
        (target) => planArithmetic(y ? [out, x, y] : [out, x], operation === 'multiply', target),
        b ? 1 : (right as number),
      ),
  );
}

/** Queues `a + b`. The shapes broadcast as in NumPy. */
export function add<D extends NumberDType, Out extends NumberDType = D>(
  a: Matrix<D>,
  b: Matrix<NoInfer<D>> | number,
  options: OutOptions<Out> = {},
): Matrix<NoInfer<Out>> {
  return combine('add', a, b, options);
}

/** Queues the product of each pair of elements. The shapes broadcast as in NumPy. */
export function multiply<D extends NumberDType, Out extends NumberDType = D>(
  a: Matrix<D>,
  b: Matrix<NoInfer<D>> | number,
  options: OutOptions<Out> = {},
): Matrix<NoInfer<Out>> {
  return combine('multiply', a, b, options);
}

/** Queues the sums along `axis`, which the result lacks. Those of `i8` are `i32` by default. */
export function sum<D extends NumberDType, Out extends NumberDType = D extends 'i8' ? 'i32' : D>(
  m: Matrix<D>,
  axis: number,
  options: OutOptions<Out> = {},
): Matrix<NoInfer<Out>> {
  checkOptions('sum', options, OPTIONS);
  const operand = checkOperand('sum: m', m, NUMBER_DTYPES);
  const along = operand.layout.axis('sum', axis);
  const usual = m.dtype === 'i8' ? 'i32' : m.dtype;
  const destination = checkDestination(
    'sum',
    operand,
    m.shape.toSpliced(along, 1),
    options,
    NUMBER_DTYPES,
    usual,
  );
  return compute(destination, [operand] as const, (out, [from]) =>
    runHelper(`sum ${along}`, [out, from], (target) => planSum(out, from, along, target)),
  );
}
