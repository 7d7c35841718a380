/** The report as text. */
import Table from 'cli-table3';
import type { Timing } from '../lib/stopwatch';
import { arithmeticOf, epilogueLabel, shapeLabel } from './case';
import type { Report } from './run';
import type { Result, Summary } from './summary';

export interface Column<Row> {
  title: string;
  numeric?: boolean;
  cell(row: Row): string | undefined;
}

export function figure(value: number | undefined, unit = ''): string | undefined {
  return value === undefined ? undefined : (value >= 100 ? value.toFixed(0) : value.toPrecision(3)) + unit;
}

export function micros(seconds: number | undefined): string | undefined {
  return figure(seconds && seconds * 1e6);
}

function timing(time: Timing | undefined): string | undefined {
  return time && `${micros(time.seconds)} ±${(time.spread * 50).toFixed(1)}%`;
}

export const RESULT_COLUMNS: Column<Result>[] = [
  { title: 'name', cell: ({ name }) => name?.replace(/\p{Cc}/gu, ' ') },
  { title: 'M×N×K', cell: shapeLabel },
  { title: 'type', cell: (result) => `${arithmeticOf(result)} ${result.layout}` },
  { title: 'epilogue', cell: (result) => epilogueLabel(result) || undefined },
  { title: 'kernel', cell: ({ plan }) => plan.kernel + (plan.split > 1 ? ` /${plan.split}` : '') },
  { title: 'µs', numeric: true, cell: ({ warpgemm }) => timing(warpgemm) },
  { title: 'TFLOP/s', numeric: true, cell: ({ teraflops }) => figure(teraflops) },
  { title: 'GB/s', numeric: true, cell: ({ gigabytesPerSecond }) => figure(gigabytesPerSecond) },
  {
    title: 'roofline',
    numeric: true,
    cell: ({ roofline }) => (roofline ? `${(roofline * 100).toFixed(0)}%` : undefined),
  },
  {
    title: 'over plain',
    numeric: true,
    cell: ({ epilogueCost: cost }) => (cost === undefined ? cost : `${(cost * 100).toFixed(1)}%`),
  },
  { title: 'floor µs', numeric: true, cell: ({ readFloor }) => micros(readFloor?.seconds) },
  { title: 'cuBLASLt µs', numeric: true, cell: ({ cublas }) => timing(cublas) },
  { title: 'speed-up', numeric: true, cell: ({ speedup }) => figure(speedup, '×') },
  { title: 'check', cell: ({ verified }) => (verified ? 'ok' : 'WRONG') },
];

export function filledColumns<Row>(all: readonly Column<Row>[], rows: readonly Row[]): Column<Row>[] {
  return all.filter((column) => rows.some((row) => column.cell(row) !== undefined));
}

export function formatTable<Row>(all: readonly Column<Row>[], rows: readonly Row[]): string {
  const columns = filledColumns(all, rows);
  const table = new Table({
    head: columns.map(({ title }) => title),
    colAligns: columns.map(({ numeric }) => (numeric ? 'right' : 'left')),
    style: { head: [], border: [], compact: true },
  });
  for (const row of rows) table.push(columns.map((column) => column.cell(row) ?? ''));
  return table.toString();
}

export function headLines({ device, cublasLt, ceilings, hostTime }: Report): string[] {
  const missing =
    device?.id === 'cpu'
      ? 'it does not run on the CPU'
      : 'libcublasLt was not found (WARPGEMM_CUBLASLT can give its path)';
  const lines = [
    `${device?.id}: ${device?.name}`,
    cublasLt ? `Baseline: cuBLASLt ${cublasLt}` : `No comparison with cuBLASLt: ${missing}.`,
  ];
  for (const [dtype, { flopsPerSecond, bytesPerSecond }] of Object.entries(ceilings)) {
    const memory = bytesPerSecond ? `, ${figure(bytesPerSecond / 1e9)} GB/s read` : '';
    lines.push(`Measured ceilings: ${figure(flopsPerSecond / 1e12)} TFLOP/s in ${dtype}${memory}`);
  }
  const bare = hostTime.bareLaunchSeconds ? ` (a bare launch: ${micros(hostTime.bareLaunchSeconds)} µs)` : '';
  lines.push(`Host time per call: ${micros(hostTime.gemmSeconds)} µs${bare}`);
  return lines;
}

export function suiteTitle({ name, seed }: Report['suites'][number]): string {
  return seed === undefined ? name : `${name}, seed ${seed}`;
}

export function summaryLine({ name, cases, geometricMean, worst, worstCase }: Summary): string {
  return `${name}: mean ${figure(geometricMean)}× over ${cases}, worst ${figure(worst)}× at ${worstCase}`;
}

export function formatReport(report: Report): string {
  const suites = report.suites.flatMap((suite) => [
    '',
    suiteTitle(suite),
    formatTable(RESULT_COLUMNS, suite.results),
    ...suite.summaries.map(summaryLine),
  ]);
  return [...headLines(report), ...suites].join('\n');
}
