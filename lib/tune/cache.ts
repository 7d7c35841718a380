/**
 * The tuning cache: a folder for each card, and in it a file for each problem, so that processes which tune at
 * the same time never lose each other's results. docs/tuning.md gives the format.
 */
import { readdirSync, readFileSync } from 'node:fs';
import { cpus, homedir } from 'node:os';
import { join } from 'node:path';
import type { Device } from '../device';
import { failure } from '../errors';
import type { View } from '../plan/view';
import type { Problem } from '../problem';

const FORMAT = 1;

interface Entry {
  format: number;
  problem: string;
  /** As `choiceName` gives it. The planner only takes it if it is among its own candidates. */
  choice: string;
}

/** All of a problem that the speed of a choice depends on. Stored, so it must not change within a format. */
function keyOf(problem: Problem): string {
  const { m, n, k, batchShape, a, b, out, c, bias, aAnnex, bAnnex, activation, precision, gated } = problem;
  const describe = ([name, view]: [string, View | undefined]): string[] =>
    view
      ? [
          `${name}=${view.dtype}:${[view.rowStride, view.colStride, ...view.batchStrides].join()}@${view.alignment}`,
        ]
      : [];
  const views = Object.entries({ a, b, out, c, bias }).flatMap(describe);
  return [
    [m, n, k, ...batchShape].join('x'),
    ...views,
    ...Object.entries({ aAnnex, bAnnex }).flatMap(([name, annex]) =>
      annex ? [`${name}=${annex.dtype}:${annex.free}x${annex.depth}`] : [],
    ),
    ...(activation ? [activation] : []),
    ...(gated ? ['gated'] : []),
    ...(precision === 'full' ? [] : [precision]),
  ].join(' ');
}

function report(path: string, reason: string): void {
  process.emitWarning(`warpgemm ignores ${path}: ${reason}. Tune again or delete it.`, {
    code: 'WARPGEMM_TUNING_CACHE',
  });
}

function folderOf({ target }: Device): string | undefined {
  const { WARPGEMM_CACHE, XDG_CACHE_HOME } = process.env;
  const root = WARPGEMM_CACHE || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'warpgemm');
  if (root === 'off') return undefined;
  const card =
    target.kind === 'gpu'
      ? `${target.name} sm_${target.arch} ${target.multiprocessors}`
      : `${cpus()[0]?.model} ${target.threads}`;
  return join(root, card.replace(/\W+/g, '-'));
}

/** At the top, these would slow the import of the package. */
function loadWriters(): [
  typeof import('node:crypto'),
  typeof import('node:fs/promises'),
  typeof import('../io/file'),
] {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return [require('node:crypto'), require('node:fs/promises'), require('../io/file')] as ReturnType<
    typeof loadWriters
  >;
}

export class TuningCache {
  static readonly #caches = new Map<Device, TuningCache>();
  readonly #entries = new Map<string, { choice: string; path: string }>();

  /** Each thread reads a device's folder once, so its plans do not change behind its back. */
  static of(device: Device): TuningCache {
    return this.#caches.getOrInsertComputed(device, () => new TuningCache(folderOf(device)));
  }

  private constructor(readonly folder: string | undefined) {
    if (folder === undefined) return;
    try {
      for (const name of readdirSync(folder)) if (name.endsWith('.json')) this.#load(join(folder, name));
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      if (code !== 'ENOENT' && code !== 'ENOTDIR') report(folder, message);
    }
  }

  #load(path: string): void {
    try {
      const { format, problem, choice } = JSON.parse(readFileSync(path, 'utf8')) as Partial<Entry>;
      if (format !== FORMAT) report(path, `it has format ${format}, and this release reads format ${FORMAT}`);
      else if (typeof problem !== 'string' || typeof choice !== 'string')
        report(path, 'it lacks its problem or its choice');
      else this.#entries.set(problem, { choice, path });
    } catch (error) {
      report(path, `it is damaged (${(error as Error).message})`);
    }
  }

  /** What `use` makes of the choice remembered for this problem. If it makes nothing, the entry is stale. */
  recall<T>(problem: Problem, use: (choice: string) => T | undefined): T | undefined {
    const entry = this.#entries.size > 0 ? this.#entries.get(keyOf(problem)) : undefined;
    const result = entry && use(entry.choice);
    if (entry && result === undefined) {
      report(entry.path, `this build has no choice "${entry.choice}" for its problem`);
      this.#entries.delete(keyOf(problem));
    }
    return result;
  }

  async remember(problem: Problem, choice: string): Promise<void> {
    const [{ createHash }, { mkdir }, { replaceFile }] = loadWriters();
    const entry: Entry = { format: FORMAT, problem: keyOf(problem), choice };
    const name = `${createHash('sha256').update(entry.problem).digest('hex').slice(0, 32)}.json`;
    const path = join(this.folder ?? '', name);
    if (this.folder !== undefined) {
      try {
        await mkdir(this.folder, { recursive: true });
        await replaceFile(path, [Buffer.from(`${JSON.stringify(entry, null, 2)}\n`)]);
      } catch (error) {
        const reason = (((error as Error).cause ?? error) as Error).message;
        throw failure(
          'ERR_FILE',
          `tune: cannot write ${path} (${reason}); set WARPGEMM_CACHE to another folder, or to off`,
          error,
        );
      }
    }
    this.#entries.set(entry.problem, { choice, path });
  }
}
