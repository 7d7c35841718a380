/** The arguments of gemm(), checked as far as that needs no look at shapes. Runs on every call. */
import { FLOAT_DTYPES, PRECISIONS, type FloatDType, type Precision } from './dtype';
import { failure, mismatch } from './errors';
import { Matrix } from './matrix';
import { checkOneOf, checkOptions } from './options';
import { ACTIVATIONS, type Activation } from './plan/step';
import { signature, type Tensor } from './tensor';

export interface GemmOptions<Out extends FloatDType = FloatDType> {
  /** Scales `a·b`. Default 1. */
  alpha?: number;
  /** Scales `c`. Default 1 with `c`. With 0, `c` is never read. */
  beta?: number;
  /** Broadcasts to the result. */
  c?: Matrix<FloatDType>;
  /** One value for each column of `b`. */
  bias?: Matrix<FloatDType>;
  activation?: Activation;
  /** Any view of the result's shape. It may overlap the inputs. */
  out?: Matrix<Out>;
  /** Default: that of `out`, or else the operands'. */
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
  a: Tensor;
  b: Tensor;
  c?: Tensor;
  bias?: Tensor;
  out?: Tensor;
  alpha: number;
  beta: number;
  activation?: Activation;
  outDtype?: FloatDType;
  precision?: Precision;
  kernel?: string;
}

const OPTIONS = ['alpha', 'beta', 'c', 'bias', 'activation', 'out', 'outDtype', 'precision', 'kernel'];

export function checkCall(left: unknown, right: unknown, options: GemmOptions): Call {
  checkOptions('gemm', options, OPTIONS);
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
  } = options;
  if (typeof alpha !== 'number') throw mismatch('ERR_OPTION', 'gemm: alpha', 'a number', alpha);
  if (typeof beta !== 'number') throw mismatch('ERR_OPTION', 'gemm: beta', 'a number', beta);
  if (beta !== 0 && c === undefined)
    throw failure('ERR_OPTION', `gemm: beta is ${beta}, but there is no c for it to scale`);
  if (activation !== undefined) checkOneOf('ERR_OPTION', 'gemm: activation', activation, ACTIVATIONS);
  if (outDtype !== undefined) checkOneOf('ERR_DTYPE', 'gemm: outDtype', outDtype, FLOAT_DTYPES);
  if (kernel !== undefined && typeof kernel !== 'string')
    throw mismatch('ERR_OPTION', 'gemm: kernel', 'a name', kernel);

  const a = Matrix.tensorOf('gemm: a', left);
  if (precision !== undefined) {
    checkOneOf('ERR_OPTION', 'gemm: precision', precision, PRECISIONS);
    if (a.layout.dtype !== 'f32')
      throw mismatch('ERR_OPTION', 'gemm: precision', 'f32 operands', a.layout.dtype);
  }
  return {
    a,
    b: beside(a, 'gemm: b', right),
    c: c === undefined ? c : beside(a, 'gemm: c', c),
    bias: bias === undefined ? bias : beside(a, 'gemm: bias', bias),
    out: out === undefined ? out : beside(a, 'gemm: out', out),
    alpha,
    beta,
    activation,
    outDtype,
    precision,
    kernel,
  };
}

function beside(a: Tensor, subject: string, value: unknown): Tensor {
  const tensor = Matrix.tensorOf(subject, value);
  const [expected, received] = [a.storage.device, tensor.storage.device];
  if (received !== expected)
    throw mismatch('ERR_DEVICE', subject, `a matrix on ${expected.id}, like a`, received.id);
  return tensor;
}

/** Calls with the same key have the same plan. */
export function callKey({ a, b, c, bias, out, beta, activation, outDtype, precision, kernel }: Call): string {
  const key = `${a.storage.device.ordinal} ${signature(a)} ${signature(b)} ${out ? signature(out) : 0}`;
  if (!c && !bias && !activation && !outDtype && !precision && kernel === undefined) return key;
  return `${key} ${c ? signature(c) : 0} ${beta === 0} ${bias ? signature(bias) : 0} ${activation} ${outDtype} ${precision} ${kernel?.length} ${kernel}`;
}
