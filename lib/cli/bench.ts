/** `warpgemm bench` */
import { Command, Option } from 'commander';
import { formatBetween, measureBetween } from '../../bench/between';
import { ladderCases } from '../../bench/ladder';
import { formatPage } from '../../bench/page';
import { runSuites, type Suite } from '../../bench/run';
import { formatReport } from '../../bench/table';
import { formatTransfers, measureTransfers } from '../../bench/transfers';
import { resolveDevice, type Device } from '../device';
import { failure } from '../errors';
import { replaceFile } from '../io/file';
import { chooseSuites, defaultsOf, withCaseOptions, withProgress, type CaseOptions } from './cases';

interface BenchOptions extends CaseOptions {
  ladder?: boolean;
  transfers?: boolean;
  between?: boolean;
  kernel?: string;
  tuned?: boolean;
  report?: string;
}

function ladder(chosen: Suite[], options: BenchOptions, device: Device): Suite {
  const size = device.id === 'cpu' ? 1024 : 4096;
  const [
    benchmark = {
      m: size,
      n: size,
      k: size,
      batches: 1,
      format: options.format,
      ...defaultsOf(options, device),
    },
    ...more
  ] = chosen.flatMap(({ cases }) => cases);
  if (more.length > 0) throw failure('ERR_OPTION', '--ladder takes one shape; give it with --m, --n and --k');
  return { name: 'ladder', cases: ladderCases(benchmark, device.id) };
}

async function bench(names: string[], options: BenchOptions): Promise<void> {
  const device = resolveDevice(options.device, '--device');
  if (!options.tuned) process.env.WARPGEMM_CACHE = 'off';
  if (options.transfers) {
    const transfers = await measureTransfers(device);
    return console.log(options.json ? JSON.stringify(transfers, null, 2) : formatTransfers(transfers));
  }
  if (options.between) {
    const results = await measureBetween(device);
    return console.log(options.json ? JSON.stringify(results, null, 2) : formatBetween(results));
  }
  let suites = chooseSuites(names, options, device);
  if (options.ladder) suites = [ladder(suites, options, device)];
  if (suites.length === 0) suites = chooseSuites(['quick'], options, device);
  if (options.kernel)
    for (const benchmark of suites.flatMap(({ cases }) => cases)) benchmark.kernel = options.kernel;

  const report = await withProgress(suites, (onCase) => runSuites(device, suites, onCase));
  console.log(options.json ? JSON.stringify(report, null, 2) : formatReport(report));
  if (options.report) await replaceFile(options.report, [Buffer.from(formatPage(report))]);
  if (report.suites.some(({ results }) => results.some(({ verified }) => !verified))) process.exitCode = 1;
}

export function benchCommand(): Command {
  return withCaseOptions(new Command('bench'))
    .description(
      'time and verify gemm(), beside cuBLASLt if this machine has it; by default, the quick suite',
    )
    .addOption(
      new Option('--ladder', 'run one shape on each kernel family, from a naive kernel up').conflicts(
        'kernel',
      ),
    )
    .addOption(
      new Option('--transfers', 'time calls that start or end in host memory instead').conflicts([
        'ladder',
        'kernel',
        'report',
      ]),
    )
    .addOption(
      new Option('--between', 'time conv2d, elementwise and row operations, and search instead').conflicts([
        'ladder',
        'transfers',
        'kernel',
        'report',
      ]),
    )
    .option('--kernel <name>', 'force this catalogue entry')
    .option('--tuned', 'use the tuning cache, which is otherwise ignored')
    .option('--report <file>', 'also write an HTML page with charts')
    .action(bench);
}
