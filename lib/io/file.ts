/** Files whose every failure is an ERR_FILE that names them. */
import { randomUUID } from 'node:crypto';
import { open, realpath, rename, rm, stat, type FileHandle } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { failure, mismatch, type WarpgemmError } from '../errors';

export type Path = string | URL;

export function checkPath(operation: string, path: unknown): string {
  if (typeof path === 'string' && path !== '' && !path.includes('\0')) return path;
  if ((path as Partial<URL> | null | undefined)?.protocol === 'file:') return fileURLToPath(path as URL);
  throw mismatch('ERR_ARGUMENT', operation, 'a path', path);
}

export function badFile(path: string, reason: string, cause?: unknown): WarpgemmError {
  return failure('ERR_FILE', `${path}: ${reason}`, cause);
}

async function naming<T>(path: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const { syscall, message } = error as NodeJS.ErrnoException;
    throw syscall ? badFile(path, message, error) : error;
  }
}

export class Input {
  private constructor(
    readonly path: string,
    readonly size: number,
    private readonly handle: FileHandle,
  ) {}

  static open<T>(path: string, use: (input: Input) => Promise<T>): Promise<T> {
    return naming(path, async () => {
      const stats = await stat(path);
      if (!stats.isFile())
        throw badFile(
          path,
          `expected a file, but this is ${stats.isDirectory() ? 'a folder' : 'a pipe or a device'}`,
        );
      const handle = await open(path);
      try {
        return await use(new Input(path, stats.size, handle));
      } finally {
        await handle.close();
      }
    });
  }

  /** Refuses a file that ends before `end`, where `what` should. */
  expect(end: number, what: string): void {
    if (end > this.size)
      throw badFile(this.path, `it is truncated: ${what} ends at byte ${end}, and the file at ${this.size}`);
  }

  async read(position: number, length: number, what: string): Promise<Buffer> {
    this.expect(position + length, what);
    return this.fill(Buffer.allocUnsafe(length), position);
  }

  async fill(buffer: Buffer, position: number): Promise<Buffer> {
    for (let filled = 0; filled < buffer.length;) {
      const { bytesRead } = await this.handle.read(buffer, filled, buffer.length - filled, position + filled);
      if (bytesRead === 0) throw badFile(this.path, 'it was cut short while it was being read');
      filled += bytesRead;
    }
    return buffer;
  }
}

/** Writes the parts beside `path`, and renames them to it only once all are on disk. */
export function replaceFile(
  path: string,
  parts: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
): Promise<void> {
  return naming(path, async () => {
    const target = await realpath(path).catch(() => path);
    const existing = await stat(target).catch(() => undefined);
    if (existing && !existing.isFile()) throw badFile(path, 'it exists, and is not a regular file');
    const draft = `${target}.${randomUUID().slice(0, 8)}.tmp`;
    const handle = await open(draft, 'wx', existing?.mode);
    try {
      for await (const part of parts) await handle.appendFile(part);
      await handle.sync();
      await rename(draft, target);
    } finally {
      await handle.close();
      await rm(draft, { force: true });
    }
  });
}
