import { callKey, checkCall, type Call, type GemmOptions } from './call';
import { copyInto } from './copy';
import { planCall, problemOf } from './dispatch';
import type { FloatDType, OperandDType } from './dtype';
import type { Layout } from './layout';
import { Matrix } from './matrix';
import { outOfMemory } from './memory';
import { Program, programCache } from './program';
import { consume, createTensor, overlaps, sameView, type Tensor } from './tensor';

interface Prepared {
  program: Program;
  result: Layout;
}

const programs = programCache<Prepared>();

/**
 * Queues `activation(alpha · a·b + beta · c + bias)`, summed in FP32 (FP64 for `f64`) and rounded once.
 * Shapes follow NumPy's `matmul`. Returns `options.out`, or else a new matrix.
 */
export function gemm<D extends OperandDType, Out extends FloatDType = D>(
  a: Matrix<D>,
  b: Matrix<NoInfer<D>>,
  options: GemmOptions<Out> = {},
): Matrix<NoInfer<Out>> {
  const result = multiply(checkCall(a, b, options));
  return options.out ?? new Matrix(result);
}

/** Returns the call's `out`, or else a new tensor. */
export function multiply(call: Call): Tensor {
  const prepared = prepare(call);
  const { out } = call;
  if (!out) return runIntoNew(call, prepared);
  if (overwritesInput(call, out)) {
    const apart = { ...call, out: undefined, outDtype: out.layout.dtype as FloatDType };
    consume(runIntoNew(apart, prepare(apart)), (result) => copyInto(out, result));
  } else {
    runCall(prepared.program, call, out);
  }
  return out;
}

function prepare(call: Call): Prepared {
  const key = callKey(call);
  let prepared = programs.get(key);
  if (!prepared) {
    const { device } = call.a.storage;
    const { problem, result } = problemOf(call);
    if (result.spanBytes > device.target.memoryBytes) throw outOfMemory(device, result.spanBytes);
    prepared = { program: new Program(device, planCall(call, problem)), result };
    programs.set(key, prepared);
  }
  return prepared;
}

export function forgetPlans(): void {
  programs.clear();
}

/** @internal */
export function runCall(program: Program, { a, b, c, bias, groups, alpha, beta }: Call, out: Tensor): void {
  program.run(
    alpha,
    beta,
    c || bias || groups ? [out, a, b, c, bias, groups?.offsets, groups?.rows] : [out, a, b],
  );
}

function runIntoNew(call: Call, { program, result }: Prepared): Tensor {
  return createTensor(program.device, result, (out) => runCall(program, call, out));
}

/** `c` may be `out` itself, since one thread reads each element and then writes it. */
function overwritesInput({ a, b, c, bias, beta }: Call, out: Tensor): boolean {
  if (overlaps(out, a) || overlaps(out, b) || (bias && overlaps(out, bias))) return true;
  return c !== undefined && beta !== 0 && overlaps(out, c) && !sameView(out, c);
}
