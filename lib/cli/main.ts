#!/usr/bin/env node
import { Command } from 'commander';
import type { WarpgemmError } from '../errors';
import { benchCommand } from './bench';
import { checkCommand } from './check';
import { infoCommand } from './info';
import { multiplyCommand } from './multiply';
import { tuneCommand } from './tune';
import { VERSION } from './version';

new Command('warpgemm')
  .description('Matrix multiplication on NVIDIA GPUs')
  .version(VERSION)
  .addCommand(benchCommand())
  .addCommand(infoCommand())
  .addCommand(checkCommand())
  .addCommand(tuneCommand())
  .addCommand(multiplyCommand())
  .parseAsync()
  .catch((error: unknown) => {
    const { code, message } = error as Partial<WarpgemmError>;
    console.error(code ? `warpgemm: ${message} (${code})` : error);
    process.exitCode = 1;
  });
