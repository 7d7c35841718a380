/** NumPy's .npy files, versions 1 to 3. */
import { denseCopy } from '../copy';
import type { DType } from '../dtype';
import { failure, show } from '../errors';
import { roundUp } from '../math';
import { Matrix } from '../matrix';
import { refuseInCapture } from '../recording';
import { consume, holding, type Tensor } from '../tensor';
import { badFile, checkPath, Input, replaceFile, type Path } from './file';
import { checkPlacement, partsOf, readTensor, storedLayout, type LoadOptions, type Stored } from './stream';

const MAGIC = Buffer.from('\x93NUMPY', 'latin1');
const MAX_HEADER_BYTES = 2 ** 16;
const DTYPES = new Map<string, DType>([
  ['f8', 'f64'],
  ['f4', 'f32'],
  ['f2', 'f16'],
  ['i8', 'i64'],
  ['i4', 'i32'],
  ['i1', 'i8'],
  ['u1', 'u8'],
  ['b1', 'bool'],
]);

async function readHeader(input: Input): Promise<Stored & { fortran: boolean }> {
  const { path } = input;
  const start = await input.read(0, Math.min(input.size, 12), 'the header');
  if (start.toString('latin1', 0, 2) === 'PK')
    throw badFile(path, 'this is a zip archive, such as .npz; unzip it to get .npy files');
  if (!start.subarray(0, MAGIC.length).equals(MAGIC)) throw badFile(path, 'this is not a .npy file');
  input.expect(12, 'the start of the header');
  const version = start[6];
  if (version < 1 || version > 3) throw badFile(path, `it has .npy version ${version}; expected 1, 2 or 3`);
  const [first, length] = version === 1 ? [10, start.readUInt16LE(8)] : [12, start.readUInt32LE(8)];
  if (length > MAX_HEADER_BYTES)
    throw badFile(path, `its header has ${length} bytes; expected at most ${MAX_HEADER_BYTES}`);

  // A Python dictionary, whose three values have simple forms for every array that a matrix can hold.
  const header = (await input.read(first, length, 'the header')).toString('latin1');
  const field = (key: string, value: string): string => {
    const match = new RegExp(`['"]${key}['"]\\s*:\\s*${value}`).exec(header);
    if (!match) throw badFile(path, `its header has no plain ${key}: ${show(header.trim())}`);
    return match[1];
  };
  const descr = field('descr', `['"]([^'"]*)['"]`);
  const dtype = DTYPES.get(descr.replace(/^[<>|=]/, ''));
  if (!dtype)
    throw badFile(path, `it has NumPy type ${show(descr)}; expected one of ${[...DTYPES.keys()].join(', ')}`);
  const fortran = field('fortran_order', '(True|False)') === 'True';
  const shape = (field('shape', '\\(((?:\\s*\\d+L?\\s*,)*(?:\\s*\\d+L?)?)\\s*\\)').match(/\d+/g) ?? []).map(
    Number,
  );

  const layout = storedLayout(path, 'its shape', dtype, fortran ? shape.toReversed() : shape);
  const [position, end] = [first + length, first + length + layout.spanBytes];
  input.expect(end, `${dtype} data of shape ${show(shape)}`);
  if (end < input.size)
    throw badFile(path, `${input.size - end} bytes follow its ${dtype} data of shape ${show(shape)}`);
  return { layout, position, fortran, bigEndian: descr.startsWith('>') };
}

/** Streams a .npy file to a device, as a dense row-major matrix. */
export function loadNpy(path: Path, options: LoadOptions = {}): Promise<Matrix> {
  const placement = checkPlacement('loadNpy', options);
  return Input.open(checkPath('loadNpy', path), async (input) => {
    const stored = await readHeader(input);
    const tensor = await readTensor(input, stored, placement);
    if (!stored.fortran) return new Matrix(tensor);
    const layout = tensor.layout.permute(tensor.layout.shape.map((_, axis) => -1 - axis));
    return new Matrix(consume({ ...tensor, layout }, denseCopy));
  });
}

async function* encode(tensor: Tensor, code: string): AsyncGenerator<Uint8Array> {
  const shape = tensor.layout.shape.map((extent) => `${extent},`).join(' ');
  const fields = `{'descr': '${code.endsWith('1') ? '|' : '<'}${code}', 'fortran_order': False, 'shape': (${shape}), }`;
  const header = Buffer.alloc(roundUp(10 + fields.length + 1, 64), ' ');
  header.set([...MAGIC, 1, 0]);
  header.writeUInt16LE(header.length - 10, 8);
  header.write(fields, 10);
  header.write('\n', header.length - 1);
  yield header;
  yield* partsOf(tensor);
}

/** Replaces the file atomically. Do not write to `matrix` until the promise settles. */
export function saveNpy(path: Path, matrix: Matrix): Promise<void> {
  refuseInCapture('saveNpy');
  const [file, tensor] = [checkPath('saveNpy', path), Matrix.tensorOf('saveNpy', matrix)];
  const code = [...DTYPES].find(([, dtype]) => dtype === matrix.dtype)?.[0];
  if (!code)
    throw failure(
      'ERR_DTYPE',
      `saveNpy: NumPy has no ${matrix.dtype}; convert with to({ dtype: 'f32' }), or use saveSafetensors`,
    );
  return holding([tensor], () => replaceFile(file, encode(tensor, code)));
}
