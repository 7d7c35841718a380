/** Tensors between files and devices, a few small parts at a time. */
import { denseCopy } from '../copy';
import { resolveDevice, type Device, type DeviceName } from '../device';
import { BYTES, FLOAT_DTYPES, OPERAND_DTYPES, type DType, type FloatDType } from '../dtype';
import { checkShape, Layout } from '../layout';
import { native } from '../native';
import { checkOneOf, checkOptions } from '../options';
import { refuseInCapture } from '../recording';
import { createTensor, type Tensor } from '../tensor';
import { badFile, type Input } from './file';

export interface LoadOptions {
  /** Converts float tensors of 16 bits or more. Others keep their dtype. */
  dtype?: FloatDType;
  device?: DeviceName;
}

export interface Placement {
  dtype?: FloatDType;
  device: Device;
}

/** A row-major tensor in a file. */
export interface Stored {
  layout: Layout;
  position: number;
  bigEndian?: boolean;
  /** Unless it is dense: the length of its runs of bytes, and the distance from each to the next. */
  runs?: { bytes: number; pitch: number };
}

const PART_BYTES = 2 ** 23;
/** Of libuv's four threads, this leaves one to the rest of the program. */
const READERS = 3;

export function checkPlacement(operation: string, options: LoadOptions, ...more: string[]): Placement {
  refuseInCapture(operation);
  checkOptions(operation, options, ['dtype', 'device', ...more]);
  const { dtype, device } = options;
  if (dtype !== undefined) checkOneOf('ERR_DTYPE', `${operation}: dtype`, dtype, FLOAT_DTYPES);
  return { dtype, device: resolveDevice(device) };
}

/** The layout for a shape that a file gives. */
export function storedLayout(path: string, subject: string, dtype: DType, shape: unknown): Layout {
  try {
    return new Layout(dtype, checkShape(subject, shape));
  } catch (error) {
    throw badFile(path, (error as Error).message);
  }
}

function swapBytes(part: Buffer, size: number): void {
  if (size === 2) part.swap16();
  if (size === 4) part.swap32();
  if (size === 8) part.swap64();
}

/** Fills `part` with the tensor's bytes from `start` on. */
async function readPart(
  input: Input,
  { position, runs }: Stored,
  start: number,
  part: Buffer,
): Promise<Buffer> {
  if (!runs) return input.fill(part, position + start);
  for (let done = 0; done < part.length;) {
    const [run, into] = [Math.floor((start + done) / runs.bytes), (start + done) % runs.bytes];
    const piece = part.subarray(done, done + runs.bytes - into);
    done += (await input.fill(piece, position + run * runs.pitch + into)).length;
  }
  return part;
}

export async function readTensor(input: Input, stored: Stored, placement: Placement): Promise<Tensor> {
  const { layout, bigEndian } = stored;
  const converts = (OPERAND_DTYPES as readonly DType[]).includes(layout.dtype);
  const dtype = (converts && placement.dtype) || layout.dtype;
  const tensor = createTensor(placement.device, new Layout(dtype, layout.shape), () => undefined, true);
  const [size, total] = [BYTES[layout.dtype], layout.spanBytes];

  let next = 0;
  const readParts = async (): Promise<void> => {
    const buffer = Buffer.allocUnsafeSlow(next < total ? Math.min(PART_BYTES, total) : 0);
    while (next < total) {
      const start = next;
      next += PART_BYTES;
      const part = await readPart(input, stored, start, buffer.subarray(0, total - start));
      if (bigEndian) swapBytes(part, size);
      native().upload(tensor.storage.handle, (start / size) * BYTES[dtype], dtype, part, layout.dtype);
    }
  };
  for (const outcome of await Promise.allSettled(Array.from({ length: READERS }, readParts))) {
    if (outcome.status === 'fulfilled') continue;
    tensor.storage.release();
    throw outcome.reason;
  }
  return tensor;
}

/** The bytes of a tensor in row-major order. Each part is overwritten by the next. */
export async function* partsOf(tensor: Tensor): AsyncGenerator<Uint8Array> {
  const dense = tensor.layout.isDense ? tensor : denseCopy(tensor);
  try {
    const { dtype, spanBytes } = dense.layout;
    const buffer = new Uint8Array(Math.min(PART_BYTES, spanBytes));
    for (let start = 0; start < spanBytes; start += PART_BYTES) {
      const part = buffer.subarray(0, spanBytes - start);
      await native().download(dense.storage.handle, dense.offset + start, dtype, part, dtype);
      yield part;
    }
  } finally {
    if (dense !== tensor) dense.storage.release();
  }
}
