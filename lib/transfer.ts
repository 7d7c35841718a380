/** Moving values between host arrays and devices. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { denseCopy } from './copy';
import type { Device } from './device';
import { BYTES, type DType } from './dtype';
import { failure } from './errors';
import { allocateHost, type HostValues } from './host-data';
import { Layout } from './layout';
import { native } from './native';
import { refuseInCapture } from './recording';
import { consume, createTensor, type Tensor } from './tensor';

const ELEMENTS_PER_TURN = 2 ** 21;

function send(to: Tensor, values: HostValues, first = 0, count = values.array.length): void {
  const { dtype } = to.layout;
  const part = count === values.array.length ? values.array : values.array.subarray(first, first + count);
  if (count > 0) native().upload(to.storage.handle, first * BYTES[dtype], dtype, part, values.dtype);
}

export function uploadSync(values: HostValues, dtype: DType, device: Device): Tensor {
  refuseInCapture('A transfer from the host');
  return createTensor(device, new Layout(dtype, values.shape), (to) => send(to, values), true);
}

/**
 * Sends one part in each turn of the event loop. A background thread could not read the array safely: Node-API
 * has no way to stop it being transferred, shrunk or freed meanwhile.
 */
export function uploadInTurns(values: HostValues, dtype: DType, device: Device): Promise<Tensor> {
  refuseInCapture('A transfer from the host');
  const { length } = values.array;
  const tensor = createTensor(device, new Layout(dtype, values.shape), () => undefined, true);
  const sendParts = async (): Promise<Tensor> => {
    for (let first = 0; first < length; first += ELEMENTS_PER_TURN) {
      if (first > 0) await nextTurn();
      if (values.array.length < length) {
        throw failure(
          'ERR_ARGUMENT',
          'upload: the array was transferred or shrunk before the upload finished',
        );
      }
      send(tensor, values, first, Math.min(ELEMENTS_PER_TURN, length - first));
    }
    return tensor;
  };
  return sendParts().catch((error: unknown) => {
    tensor.storage.release();
    throw error;
  });
}

export interface Destination<T extends NodeJS.TypedArray = NodeJS.TypedArray> {
  array: T;
  dtype: DType;
}

export function valuesDestination({ dtype, size }: Layout): Destination {
  if (dtype === 'f64') return { array: allocateHost(Float64Array, size), dtype };
  if (dtype === 'i32') return { array: allocateHost(Int32Array, size), dtype };
  if (dtype === 'i8') return { array: allocateHost(Int8Array, size), dtype };
  return { array: allocateHost(Float32Array, size), dtype: 'f32' };
}

export function bitsDestination({ dtype, size }: Layout): Destination<Uint8Array> {
  return { array: allocateHost(Uint8Array, size * BYTES[dtype]), dtype };
}

export function downloadSync<T extends NodeJS.TypedArray>(from: Tensor, to: Destination<T>): T {
  refuseInCapture('A transfer to the host');
  if (!from.layout.isDense) return consume(denseCopy(from), (dense) => downloadSync(dense, to));
  native().downloadSync(from.storage.handle, from.offset, from.layout.dtype, to.array, to.dtype);
  return to.array;
}

/** Reads from a copy made in queue order, so that later work need not wait for the transfer. */
export function download<T extends NodeJS.TypedArray>(from: Tensor, to: Destination<T>): Promise<T> {
  refuseInCapture('A transfer to the host');
  return consume(denseCopy(from), ({ storage, layout }) =>
    native()
      .download(storage.handle, 0, layout.dtype, to.array, to.dtype)
      .then(() => to.array),
  );
}

/** A dense copy on any device. One to a GPU from elsewhere waits for the source's queue. */
export function moveTo(from: Tensor, dtype: DType, device: Device): Tensor {
  if (device === from.storage.device) return denseCopy(from, dtype);
  refuseInCapture('A move between devices');
  const layout = new Layout(dtype, from.layout.shape);
  if (device.id === 'cpu') {
    return consume(denseCopy(from, dtype), (dense) =>
      createTensor(device, layout, (to) => native().fetch(dense.storage.handle, to.storage.handle)),
    );
  }
  const array = downloadSync(from, bitsDestination(layout));
  return uploadSync({ array, dtype, defaultDType: dtype, shape: layout.shape }, dtype, device);
}
