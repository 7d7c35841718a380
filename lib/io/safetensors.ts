/** Safetensors checkpoints, in one file or in shards with an index. */
import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { isMap } from 'node:util/types';
import { BYTES } from '../dtype';
import { failure, mismatch, show } from '../errors';
import { Matrix } from '../matrix';
import { refuseInCapture } from '../recording';
import { holding, type Tensor } from '../tensor';
import { badFile, checkPath, Input, replaceFile, type Path } from './file';
import { encodeHeader, isRecord, METADATA, readHeader, readJson } from './safetensors-header';
import { checkPlacement, partsOf, readTensor, type LoadOptions, type Placement, type Stored } from './stream';

export interface SafetensorsOptions extends LoadOptions {
  /** Loads only these tensors. */
  names?: readonly string[];
}

/** What a model's folder holds. */
const USUAL_FILES = ['model.safetensors.index.json', 'model.safetensors'];

function pick<T>(
  path: string,
  available: Map<string, T>,
  names: Iterable<string> = available.keys(),
): [string, T][] {
  return [...new Set(names)].map((name) => {
    const found = available.get(name);
    if (found !== undefined) return [name, found];
    throw badFile(path, `it has no tensor ${show(name)}, only ${show([...available.keys()])}`);
  });
}

/** The files to read, each with the names to take from it. */
async function findShards(
  given: string,
  names?: readonly string[],
): Promise<Map<string, readonly string[] | undefined>> {
  const path = USUAL_FILES.map((name) => join(given, name)).find(existsSync) ?? given;
  if (!/\.json$/i.test(path)) return new Map([[path, names]]);
  const { weight_map: files } = await Input.open(path, (input) =>
    readJson(input, 0, input.size, 'the index'),
  );
  if (!isRecord(files)) throw badFile(path, 'the index has no weight_map');
  const shards = new Map<string, string[]>();
  for (const [name, file] of pick(path, new Map(Object.entries(files)), names)) {
    if (
      typeof file !== 'string' ||
      isAbsolute(file) ||
      file.split('/').includes('..') ||
      file.includes('\0')
    ) {
      throw badFile(
        path,
        `tensor ${show(name)} is said to be in ${show(file)}, which is not a file in this folder`,
      );
    }
    shards.getOrInsert(join(dirname(path), file), []).push(name);
  }
  return shards;
}

/** Reads no tensor. */
export async function tensorNames(path: string): Promise<string[]> {
  const lists = [...(await findShards(path))].map(
    async ([shard, names]) => names ?? [...(await Input.open(shard, readHeader)).keys()],
  );
  return (await Promise.all(lists)).flat();
}

/** Gives the part of a tensor that is to be loaded. */
type Narrow = (name: string, whole: Stored) => Stored;

async function locate(input: Input, narrow: Narrow, names?: readonly string[]): Promise<[string, Stored][]> {
  return pick(input.path, await readHeader(input), names).map(([name, stored]) => [
    name,
    narrow(name, stored()),
  ]);
}

async function load(
  path: string,
  names: readonly string[] | undefined,
  placement: Placement,
  narrow: Narrow,
): Promise<Record<string, Matrix>> {
  const shards = await findShards(path, names);
  // A fault in the last shard shows before any is loaded.
  for (const [shard, wanted] of shards.size > 1 ? shards : [])
    await Input.open(shard, (input) => locate(input, narrow, wanted));

  const loaded: [string, Matrix][] = [];
  try {
    for (const [shard, wanted] of shards) {
      await Input.open(shard, async (input) => {
        for (const [name, stored] of await locate(input, narrow, wanted))
          loaded.push([name, new Matrix(await readTensor(input, stored, placement))]);
      });
    }
  } catch (error) {
    for (const [, matrix] of loaded) matrix.dispose();
    throw error;
  }
  return Object.fromEntries(loaded);
}

export function loadNarrowed(
  operation: string,
  path: Path,
  options: SafetensorsOptions,
  narrow: Narrow,
): Promise<Record<string, Matrix>> {
  const placement = checkPlacement(operation, options, 'names');
  const { names } = options;
  if (names !== undefined && !(Array.isArray(names) && names.every((name) => typeof name === 'string'))) {
    throw mismatch('ERR_OPTION', `${operation}: names`, 'an array of strings', names);
  }
  return load(checkPath(operation, path), names && [...names], placement, narrow);
}

/** Streams tensors to a device. `path` is a safetensors file, the index of a sharded one, or a model's folder. */
export function loadSafetensors(
  path: Path,
  options: SafetensorsOptions = {},
): Promise<Record<string, Matrix>> {
  return loadNarrowed('loadSafetensors', path, options, (_, whole) => whole);
}

async function* encode(named: readonly (readonly [string, Tensor])[]): AsyncGenerator<Uint8Array> {
  yield encodeHeader(named.map(([name, { layout }]) => [name, layout]));
  for (const [, tensor] of named) yield* partsOf(tensor);
}

/** Replaces the file atomically. Do not write to the matrices until the promise settles. */
export function saveSafetensors(path: Path, matrices: Readonly<Record<string, Matrix>>): Promise<void> {
  refuseInCapture('saveSafetensors');
  const file = checkPath('saveSafetensors', path);
  if (!isRecord(matrices) || matrices instanceof Matrix || isMap(matrices)) {
    throw mismatch('ERR_ARGUMENT', 'saveSafetensors', 'a plain object of matrices by name', matrices);
  }
  if (Object.hasOwn(matrices, METADATA))
    throw failure('ERR_ARGUMENT', `saveSafetensors: the format reserves the name ${METADATA}`);
  // With the widest elements first, every tensor is aligned.
  const named = Object.entries(matrices)
    .map(([name, matrix]) => [name, Matrix.tensorOf(`saveSafetensors: ${name}`, matrix)] as const)
    .sort(([, x], [, y]) => BYTES[y.layout.dtype] - BYTES[x.layout.dtype]);
  return holding(
    named.map(([, tensor]) => tensor),
    () => replaceFile(file, encode(named)),
  );
}
