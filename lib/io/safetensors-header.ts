/** The header of a safetensors file: its length in 8 bytes, then JSON that places each tensor in the data after it. */
import { BYTES, type DType } from '../dtype';
import { show } from '../errors';
import type { Layout } from '../layout';
import { roundUp } from '../math';
import { badFile, type Input } from './file';
import { storedLayout, type Stored } from './stream';

export const METADATA = '__metadata__';
/** The format's own limit. */
const MAX_JSON_BYTES = 100_000_000;

const NAMES: Record<DType, string> = {
  f64: 'F64',
  f32: 'F32',
  f16: 'F16',
  bf16: 'BF16',
  f8e4m3: 'F8_E4M3',
  f8e5m2: 'F8_E5M2',
  i8: 'I8',
  i32: 'I32',
  i64: 'I64',
  u8: 'U8',
  bool: 'BOOL',
};

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export async function readJson(
  input: Input,
  position: number,
  length: number,
  what: string,
): Promise<Record<string, unknown>> {
  if (length > MAX_JSON_BYTES)
    throw badFile(input.path, `${what} has ${length} bytes; expected at most ${MAX_JSON_BYTES}`);
  const text = new TextDecoder().decode(await input.read(position, length, what));
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw badFile(input.path, `${what} is not JSON (${(error as Error).message})`, error);
  }
  if (!isRecord(value)) throw badFile(input.path, `${what} is not a JSON object`);
  return value;
}

/** For each name, a function that gives its tensor. It throws if no matrix can hold it, so the others stay usable. */
export async function readHeader(input: Input): Promise<Map<string, () => Stored>> {
  const { path } = input;
  const start = await input.read(0, 9, 'the start of the header');
  if (start.toString('latin1', 0, 8) === 'version ')
    throw badFile(path, 'this is a Git LFS pointer; run `git lfs pull` to get the file');
  if (start.toString('latin1', 8) !== '{') throw badFile(path, 'this is not a safetensors file');
  const length = Number(start.readBigUInt64LE());
  const fields = Object.entries(await readJson(input, 8, length, 'the header')).filter(
    ([name]) => name !== METADATA,
  );

  const entries = fields.map(([name, entry]) => {
    const offsets = isRecord(entry) && entry.data_offsets;
    if (
      !isRecord(entry) ||
      !Array.isArray(offsets) ||
      offsets.length !== 2 ||
      !offsets.every(Number.isSafeInteger) ||
      offsets[0] > offsets[1]
    ) {
      throw badFile(path, `tensor ${show(name)} has no valid data_offsets`);
    }
    const [begin, end] = offsets as number[];
    return { name, type: entry.dtype, shape: entry.shape, begin, end };
  });
  let covered = 0;
  for (const { name, begin, end } of entries.toSorted((x, y) => x.begin - y.begin || x.end - y.end)) {
    if (begin !== covered)
      throw badFile(
        path,
        `tensor ${show(name)} starts at offset ${begin}, but the one before it ends at ${covered}`,
      );
    input.expect(8 + length + end, `tensor ${show(name)}`);
    covered = end;
  }
  if (8 + length + covered < input.size)
    throw badFile(path, `${input.size - 8 - length - covered} bytes follow its last tensor`);

  return new Map(
    entries.map(({ name, type, shape, begin, end }) => [
      name,
      (): Stored => {
        const subject = `tensor ${show(name)}`;
        const dtype = (Object.keys(NAMES) as DType[]).find((each) => NAMES[each] === type);
        if (!dtype)
          throw badFile(
            path,
            `${subject} has dtype ${show(type)}; expected one of ${Object.values(NAMES).join(', ')}`,
          );
        const layout = storedLayout(path, subject, dtype, shape);
        if (layout.spanBytes !== end - begin) {
          throw badFile(
            path,
            `${subject} has ${end - begin} bytes, but ${dtype} of shape ${show(shape)} needs ${layout.spanBytes}`,
          );
        }
        return { layout, position: 8 + length + begin };
      },
    ]),
  );
}

/** For tensors of these shapes and dtypes, stored in this order. */
export function encodeHeader(tensors: readonly (readonly [string, Layout])[]): Buffer {
  let end = 0;
  const fields = tensors.map(
    ([name, { dtype, shape, size }]) =>
      [name, { dtype: NAMES[dtype], shape, data_offsets: [end, (end += size * BYTES[dtype])] }] as const,
  );
  const json = JSON.stringify(Object.fromEntries(fields));
  const header = Buffer.alloc(8 + roundUp(Buffer.byteLength(json), 8), ' ');
  header.writeBigUInt64LE(BigInt(header.length - 8));
  header.write(json, 8);
  return header;
}
