/** The charts of a report, as configurations for Chart.js. */
import { arithmeticOf, bytesOf, flopsOf, shapeLabel } from './case';
import type { Report } from './run';
import { comparedGroups, type Result } from './summary';
import { figure } from './table';

interface Point {
  x: number;
  y: number;
  label: string;
}

/** `marks` are its ticks, each a value and a text. */
interface Axis {
  title: string;
  type: 'linear' | 'logarithmic';
  marks: [number, string][];
  min: number;
  max: number;
  reverse?: boolean;
}

/** Okabe and Ito's, which colour-blind readers can tell apart. */
const COLOURS = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#000000'];

function dots(label: string, data: Point[], index: number): object {
  return { label, data, backgroundColor: `${COLOURS[index % COLOURS.length]}b0`, borderWidth: 0 };
}

function line(label: string, data: [number, number][]): object {
  return {
    label,
    data: data.map(([x, y]) => ({ x, y, label })),
    showLine: true,
    pointRadius: 0,
    borderColor: '#555',
    backgroundColor: '#555',
    borderWidth: 1.5,
  };
}

function scatter(title: string, x: Axis, y: Axis, datasets: object[], legend: boolean): object {
  const scale = (axis: Axis): object => ({
    ...axis,
    title: { display: axis.title !== '', text: axis.title },
  });
  return {
    type: 'scatter',
    data: { datasets },
    options: {
      animation: false,
      maintainAspectRatio: false,
      plugins: { title: { display: true, text: title }, legend: { display: legend } },
      scales: { x: scale(x), y: scale(y) },
    },
  };
}

/** From the power of `base` below the values to the one above. */
function logAxis(title: string, values: number[], base: number, unit = ''): Axis {
  const powers = values.map((value) => Math.log2(value) / Math.log2(base));
  const [low, high] = [Math.floor(Math.min(...powers)), Math.floor(Math.max(...powers)) + 1];
  const ticks = Array.from({ length: high - low + 1 }, (_, step) =>
    Number((base ** (low + step)).toPrecision(6)),
  );
  return {
    title,
    type: 'logarithmic',
    marks: ticks.map((tick) => [tick, tick + unit]),
    min: base ** low,
    max: base ** high,
  };
}

function labelOf(result: Result, value: string | undefined): string {
  return `${shapeLabel(result)} ${arithmeticOf(result)} ${result.layout}: ${value}`;
}

/** A row of dots for each suite or group. Undefined without a baseline. */
export function ratioChart({ suites, cublasLt, device }: Report): object | undefined {
  const rows = suites.flatMap(({ name, results }) => comparedGroups(name, results));
  if (rows.length === 0) return undefined;
  // Dots are spread across their row, in the suite's order, so that they hide each other less.
  const points = rows.map(({ members }, row) =>
    members.map((result, i) => ({
      x: result.speedup,
      y: row + 0.6 * ((i + 0.5) / members.length - 0.5),
      label: labelOf(result, figure(result.speedup, '×')),
    })),
  );
  const y: Axis = {
    title: '',
    type: 'linear',
    marks: rows.map(({ name }, row) => [row, name]),
    min: -0.5,
    max: rows.length - 0.5,
    reverse: true,
  };
  const x = logAxis("cuBLASLt's time over warpgemm's", [1, ...points.flat().map((point) => point.x)], 2, '×');
  const parity = line('the same time', [
    [1, y.min],
    [1, y.max],
  ]);
  const title = `Speed-up over cuBLASLt ${cublasLt} on ${device?.name}, one dot for each shape`;
  return scatter(title, x, y, [...points.map((data, row) => dots(rows[row].name, data, row)), parity], false);
}

/** Undefined if no result was right. */
export function rooflineChart({ suites, ceilings }: Report): object | undefined {
  const points = suites.map(({ results }) =>
    results.flatMap((result) =>
      result.teraflops
        ? [
            {
              x: flopsOf(result) / bytesOf(result),
              y: result.teraflops,
              label: labelOf(result, figure(result.teraflops, ' TFLOP/s')),
            },
          ]
        : [],
    ),
  );
  if (points.flat().length === 0) return undefined;
  const peaks = Object.values(ceilings).map(({ flopsPerSecond }) => flopsPerSecond / 1e12);
  const x = logAxis(
    'FLOP for each byte of the operands and the result',
    points.flat().map((point) => point.x),
    10,
  );
  const y = logAxis(
    'TFLOP/s',
    [...peaks.map((peak) => 1.2 * peak), ...points.flat().map((point) => point.y)],
    10,
  );
  const roofs = Object.entries(ceilings).map(([dtype, { flopsPerSecond, bytesPerSecond = Infinity }]) => {
    const corners = [x.min, flopsPerSecond / bytesPerSecond, x.max].filter(
      (at) => at >= x.min && at <= x.max,
    );
    return line(
      `measured ceiling, ${dtype}`,
      corners.map((at) => [at, Math.min(at * bytesPerSecond, flopsPerSecond) / 1e12]),
    );
  });
  return scatter(
    'Roofline',
    x,
    y,
    [...points.map((data, index) => dots(suites[index].name, data, index)), ...roofs],
    true,
  );
}
