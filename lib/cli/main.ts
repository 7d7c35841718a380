#!/usr/bin/env node
import { Command } from 'commander';
import type { WarpgemmError } from '../errors';
import { benchCommand } from './bench';
import { infoCommand } from './info';
import { multiplyCommand } from './multiply';
import { tuneCommand } from './tune';

// eslint-disable-next-line @typescript-eslint/no-require-imports -- importing it would copy it into dist
const { version } = require('warpgemm/package.json') as { version: string };

new Command('warpgemm')
  .description('Matrix multiplication on NVIDIA GPUs')
  .version(version)
  .addCommand(benchCommand())
  .addCommand(infoCommand())
  .addCommand(tuneCommand())
  .addCommand(multiplyCommand())
  .parseAsync()
  .catch((error: unknown) => {
    const { code, message } = error as Partial<WarpgemmError>;
    console.error(code ? `warpgemm: ${message} (${code})` : error);
    process.exitCode = 1;
  });
