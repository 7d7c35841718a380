/** The arguments of gemm(), checked as far as that needs no look at shapes. Runs on every call. */
import { Coded } from './coded/coded';
import { codingKey, type Factor } from './coded/coding';
import { PRECISIONS, RESULT_DTYPES, type FloatDType, type Precision, type ResultDType } from './dtype';
import { failure, mismatch } from './errors';
import { Matrix } from './matrix';
import { checkOneOf, checkOptions } from './options';
import type { Patches } from './plan/patches';
import { ACTIVATIONS, type Activation } from './plan/step';
import { signature, type Tensor } from './tensor';

export interface GemmOptions<Out extends ResultDType = FloatDType> {
  /** Scales `a·b`. Default 1. */
  alpha?: number;
  /** Scales `c`. Default 1 with `c`. With 0, `c` is never read. */
  beta?: number;
  /** Broadcasts to the result. */
  c?: Matrix<FloatDType>;
  /** One value for each column of `b`. */
  bias?: Matrix<FloatDType>;
  activation?: Activation;
  /** `b` has 2N columns, as have `bias` and `c`, and the result is `activation(first N) * (last N)`. */
  gated?: boolean;
  /** Any view of the result's shape. It may overlap the inputs. */
  out?: Matrix<Out>;
  /** Default: that of `out`, or else the operands', the activations', `i32` for plain `i8`, or `bf16`. */
  outDtype?: Out;
  /**
   * For `f32` operands. `'full'`, the default, is as good as IEEE single precision. `'fast'` keeps 21 bits relative to
   * the largest value of each row of `a` and column of `b`. `'tf32'` rounds the operands to 11 bits.
   */
  precision?: Precision;
  /** Forces this catalogue entry; see `kernels()`. */
  kernel?: string;
}

export interface Call {
  /** For messages. Default: gemm. */
  operation?: string;
  a: Factor;
  b: Factor;
  c?: Tensor;
  bias?: Tensor;
  out?: Tensor;
  alpha: number;
  beta: number;
  activation?: Activation;
  outDtype?: ResultDType;
  precision?: Precision;
  kernel?: string;
  gated?: boolean;
  /** `checks`: whether the host has not seen them. */
  groups?: { offsets: Tensor; rows?: Tensor; checks: boolean };
  /** `a` then starts at the images, with the layout of the matrix that their windows form. */
  patches?: Patches;
}

export const GEMM_OPTIONS = [
  'alpha',
  'beta',
  'c',
  'bias',
  'activation',
  'gated',
  'out',
  'outDtype',
  'precision',
  'kernel',
];

export function checkCall(
  left: unknown,
  right: unknown,
  options: GemmOptions<ResultDType>,
  operation = 'gemm',
  known = GEMM_OPTIONS,
): Call {
  checkOptions(operation, options, known);
  const {
    alpha = 1,
    c,
    beta = c === undefined ? 0 : 1,
    bias,
    out,
    activation,
    outDtype,
    precision,
    kernel,
    gated,
  } = options;
  if (gated !== undefined && typeof gated !== 'boolean')
    throw mismatch('ERR_OPTION', `${operation}: gated`, 'true or false', gated);
  if (typeof alpha !== 'number') throw mismatch('ERR_OPTION', `${operation}: alpha`, 'a number', alpha);
  if (typeof beta !== 'number') throw mismatch('ERR_OPTION', `${operation}: beta`, 'a number', beta);
  if (beta !== 0 && c === undefined)
    throw failure('ERR_OPTION', `${operation}: beta is ${beta}, but there is no c for it to scale`);
  if (activation !== undefined) checkOneOf('ERR_OPTION', `${operation}: activation`, activation, ACTIVATIONS);
  if (outDtype !== undefined) checkOneOf('ERR_DTYPE', `${operation}: outDtype`, outDtype, RESULT_DTYPES);
  if (kernel !== undefined && typeof kernel !== 'string')
    throw mismatch('ERR_OPTION', `${operation}: kernel`, 'a name', kernel);

  const a = factorOf(`${operation}: a`, left);
  if (precision !== undefined) {
    checkOneOf('ERR_OPTION', `${operation}: precision`, precision, PRECISIONS);
    if (a.layout.dtype !== 'f32')
      throw mismatch('ERR_OPTION', `${operation}: precision`, 'f32 operands', a.layout.dtype);
  }
  return {
    operation,
    gated,
    a,
    b: onDeviceOf(a, `${operation}: b`, factorOf(`${operation}: b`, right)),
    c: c === undefined ? c : beside(a, `${operation}: c`, c),
    bias: bias === undefined ? bias : beside(a, `${operation}: bias`, bias),
    out: out === undefined ? out : beside(a, `${operation}: out`, out),
    alpha,
    beta,
    activation,
    outDtype,
    precision,
    kernel,
  };
}

export function factorOf(subject: string, value: unknown): Factor {
  return value instanceof Coded ? value.factorFor(subject) : Matrix.tensorOf(subject, value);
}

function onDeviceOf<T extends Tensor>(a: Tensor, subject: string, tensor: T, name = 'a'): T {
  const [expected, received] = [a.storage.device, tensor.storage.device];
  if (received !== expected)
    throw mismatch('ERR_DEVICE', subject, `a matrix on ${expected.id}, like ${name}`, received.id);
  return tensor;
}

/** The tensor of an argument that must be a matrix on the device of `a`, which messages call `name`. */
export function beside(a: Tensor, subject: string, value: unknown, name?: string): Tensor {
  return onDeviceOf(a, subject, Matrix.tensorOf(subject, value), name);
}

function factorKey(factor: Factor): string | number {
  return factor.coding ? `${signature(factor)}(${codingKey(factor.coding)})` : signature(factor);
}

/** Calls with the same key have the same plan. */
export function callKey(call: Call): string {
  const { a, b, c, bias, out, beta, activation, outDtype, precision, kernel, gated, groups } = call;
  const factors = `${factorKey(a)} ${factorKey(b)}${call.patches ? JSON.stringify(call.patches) : ''}`;
  const key = `${a.storage.device.ordinal} ${factors} ${out ? signature(out) : 0}`;
  if (!c && !bias && !activation && !outDtype && !precision && !gated && !groups && kernel === undefined)
    return key;
  const addends = `${c ? signature(c) : 0} ${beta === 0} ${bias ? signature(bias) : 0}`;
  const form = `${gated} ${groups?.checks} ${groups?.rows?.layout.size}`;
  return `${key} ${addends} ${activation} ${outDtype} ${precision} ${form} ${kernel?.length} ${kernel}`;
}
