export { add, multiply, sum } from './between/arithmetic';
export { layerNorm, rmsNorm, softmax } from './between/normalise';
export type { LayerNormOptions, RmsNormOptions, SoftmaxOptions } from './between/normalise';
export type { NumberDType } from './between/operands';
export { take } from './between/take';
export { topK, type Top } from './between/top';
export type { GemmOptions } from './call';
export { capture, type Graph } from './capture';
export type { Operand } from './coded/operand';
export { quantize, Quantized, withScales, type Block, type QuantizedDType } from './coded/quantized';
export { Sparse, sparsify } from './coded/sparse';
export { conv2d, type Conv2dOptions } from './conv2d';
export { fromBits, matrix, random, upload, zeros } from './create';
export type { MatrixOptions, PlacementOptions, RandomOptions } from './create';
export { defaultDevice, devices, type DeviceInfo, type DeviceName } from './device';
export type {
  ByteDType,
  DType,
  FactorDType,
  FloatDType,
  HalfDType,
  OperandDType,
  Precision,
  ResultDType,
  ValuesOf,
} from './dtype';
export type { ErrorCode, WarpgemmError } from './errors';
export { explain, kernels, type Explanation, type KernelInfo } from './explain';
export { gemm } from './gemm';
export type { GroupedOptions } from './grouped/call';
export { groupedGemm } from './grouped/gemm';
export type { HostData, NestedValues } from './host-data';
export type { Indices } from './indices';
export { Matrix } from './matrix';
export { memory, trim, type MemoryUsage } from './memory';
export type { Activation } from './plan/step';
export { ready, synchronize } from './queue';
export type { OutOptions } from './result';
export { scope } from './scope';
export { tune, type Tuning } from './tune/tune';
