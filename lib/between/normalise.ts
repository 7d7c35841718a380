/** softmax(), layerNorm() and rmsNorm(), along the last axis. */
import { beside } from '../call';
import { FLOAT_DTYPES, type DType, type FloatDType } from '../dtype';
import { mismatch, show } from '../errors';
import { broadcastShapes, sameShape } from '../layout';
import type { Matrix } from '../matrix';
import { checkOneOf, checkOptions } from '../options';
import { planRows } from '../plan/rows';
import type { Pass } from '../plan/step';
import { runHelper } from '../program';
import { checkDestination, type OutOptions } from '../result';
import type { Tensor } from '../tensor';
import { checkOperand, compute } from './operands';

export interface SoftmaxOptions<Out extends FloatDType = FloatDType> extends OutOptions<Out> {
  /** Multiplies the values first. Default 1. */
  scale?: number;
  /** Hides later columns from each row. The last row sees them all, so the rows may continue a cache. */
  causal?: boolean;
  /** Broadcasts to the operand. In `bool` or `u8`, 0 hides a value. Floats are added, and −Infinity hides. */
  mask?: Matrix<FloatDType | 'bool' | 'u8'>;
}

export interface RmsNormOptions<Out extends FloatDType = FloatDType> extends OutOptions<Out> {
  /** Scales the result, to which it broadcasts: usually one value for each column. */
  weight?: Matrix<FloatDType>;
  /** Added to the mean square. Default 1e-5. */
  eps?: number;
}

export interface LayerNormOptions<Out extends FloatDType = FloatDType> extends RmsNormOptions<Out> {
  /** Added to the result, to which it broadcasts. */
  bias?: Matrix<FloatDType>;
}

function checkRows(operation: string, m: unknown, options: unknown, known: readonly string[]): Tensor {
  checkOptions(operation, options, [...known, 'out', 'outDtype']);
  const operand = checkOperand(`${operation}: m`, m, FLOAT_DTYPES);
  operand.layout.axis(operation, -1);
  return operand;
}

function checkTerm(
  subject: string,
  value: unknown,
  operand: Tensor,
  dtypes: readonly DType[],
): Tensor | undefined {
  if (value === undefined) return undefined;
  const term = beside(operand, subject, value, 'm');
  const [{ shape }, own] = [operand.layout, term.layout.shape];
  checkOneOf('ERR_DTYPE', subject, term.layout.dtype, dtypes);
  if (sameShape(broadcastShapes(shape, own) ?? [], shape)) return term;
  throw mismatch('ERR_SHAPE', subject, `a shape that broadcasts to ${show(shape)}`, own);
}

function run<Out extends FloatDType>(
  operation: string,
  inputs: readonly [Tensor, Tensor?, Tensor?],
  options: OutOptions,
  pass: Pass,
  scalar: number,
): Matrix<Out> {
  const destination = checkDestination(operation, inputs[0], inputs[0].layout.shape, options, FLOAT_DTYPES);
  return compute(destination, inputs, (out, [a, b, bias]) => {
    const tensors = [out, a, b, undefined, bias] as const;
    const kernel = operation === 'softmax' ? operation : 'norm';
    runHelper(
      `${operation} ${pass.causal}`,
      tensors,
      (target) => planRows(kernel, tensors, pass, target),
      scalar,
    );
  });
}

/** Queues the softmax of each row. Hidden values give 0 whatever they are, and so does a row that is all hidden. */
export function softmax<D extends FloatDType, Out extends FloatDType = D>(
  m: Matrix<D>,
  options: SoftmaxOptions<Out> = {},
): Matrix<NoInfer<Out>> {
  const operand = checkRows('softmax', m, options, ['scale', 'causal', 'mask']);
  const { scale = 1, causal = false } = options;
  if (!Number.isFinite(scale)) throw mismatch('ERR_OPTION', 'softmax: scale', 'a finite number', scale);
  if (typeof causal !== 'boolean') throw mismatch('ERR_OPTION', 'softmax: causal', 'true or false', causal);
  const mask = checkTerm('softmax: mask', options.mask, operand, [...FLOAT_DTYPES, 'bool', 'u8']);
  return run('softmax', [operand, mask], options, { causal }, scale);
}

function norm<Out extends FloatDType>(
  operation: 'layerNorm' | 'rmsNorm',
  m: unknown,
  options: LayerNormOptions,
): Matrix<Out> {
  const centres = operation === 'layerNorm';
  const operand = checkRows(operation, m, options, centres ? ['weight', 'bias', 'eps'] : ['weight', 'eps']);
  const { eps = 1e-5 } = options;
  if (!Number.isFinite(eps) || eps < 0)
    throw mismatch('ERR_OPTION', `${operation}: eps`, 'a number from 0 up', eps);
  const weight = checkTerm(`${operation}: weight`, options.weight, operand, FLOAT_DTYPES);
  const bias = checkTerm(`${operation}: bias`, options.bias, operand, FLOAT_DTYPES);
  return run(operation, [operand, weight, bias], options, { centres }, eps);
}

/** Queues `(x − mean) / √(variance + eps) · weight + bias` for each row. */
export function layerNorm<D extends FloatDType, Out extends FloatDType = D>(
  m: Matrix<D>,
  options: LayerNormOptions<Out> = {},
): Matrix<NoInfer<Out>> {
  return norm('layerNorm', m, options);
}

/** Queues `x / √(mean of x² + eps) · weight` for each row. */
export function rmsNorm<D extends FloatDType, Out extends FloatDType = D>(
  m: Matrix<D>,
  options: RmsNormOptions<Out> = {},
): Matrix<NoInfer<Out>> {
  return norm('rmsNorm', m, options);
}
