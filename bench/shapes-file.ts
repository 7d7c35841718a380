/** Reads `--shapes FILE`: a CSV with columns m, n and k, and optionally layout, batch, dtype and name. */
import { readFileSync } from 'node:fs';
import { parse, type Info } from 'csv-parse/sync';
import { OPERAND_DTYPES } from '../lib/dtype';
import { failure, mismatch } from '../lib/errors';
import { checkOneOf } from '../lib/options';
import { LAYOUTS, type Case } from './case';

interface Row {
  line: number;
  cells: string[];
}

const DELIMITERS = [',', ';', '\t', '|'];

function isHeader({ cells }: Row): boolean {
  return ['m', 'n', 'k'].every((column) => cells.some((cell) => cell.toLowerCase() === column));
}

/** The header and the rows below it, with whichever delimiter gives a header. */
function readTable(path: string): Row[] {
  try {
    const bytes = readFileSync(path);
    for (const delimiter of DELIMITERS) {
      const options = {
        delimiter,
        bom: true,
        trim: true,
        info: true,
        relax_column_count: true,
        relax_quotes: true,
        skip_records_with_error: true,
      };
      const parsed = parse(bytes, { ...options, record_delimiter: ['\r\n', '\n', '\r'] }) as unknown as {
        info: Info;
        record: string[];
      }[];
      const rows = parsed.map(({ info, record }) => ({ line: info.lines, cells: record }));
      if (!rows.some(isHeader)) continue;
      // Rows were skipped only to find the delimiter; a broken one must not be lost in silence.
      parse(bytes, { ...options, record_delimiter: ['\r\n', '\n', '\r'], skip_records_with_error: false });
      return rows.slice(rows.findIndex(isHeader)).filter(({ cells }) => cells.some(Boolean));
    }
  } catch (error) {
    throw failure('ERR_FILE', `${path}: ${(error as Error).message}`, error);
  }
  throw failure('ERR_FILE', `${path}: expected a header row with the columns m, n and k`);
}

/** NaN for "1.000" and "1,000", which are one in some countries and a thousand in others. */
function wholeNumberIn(text: string): number {
  if (/^\d+(\s\d{3})+$/.test(text)) return Number(text.replace(/\s/g, ''));
  return /^\+?\d+([.,]00?|([.,]\d+)?e\+?\d+)?$/i.test(text) ? Number(text.replace(',', '.')) : NaN;
}

export function readShapes(path: string, defaults: Pick<Case, 'layout' | 'dtype'>): Case[] {
  const [header, ...rows] = readTable(path);
  const columns = header.cells.map((cell) => cell.toLowerCase());
  const repeated = ['m', 'n', 'k', 'batch', 'layout', 'dtype'].find(
    (column) => columns.indexOf(column) !== columns.lastIndexOf(column),
  );
  if (repeated)
    throw failure('ERR_FILE', `${path}, line ${header.line}: there are two columns named ${repeated}`);
  if (rows.length === 0) throw failure('ERR_FILE', `${path}: there are no shapes below the header`);

  // A layer may be named "sum", so such a row is only left out if its figures are missing or add up those above.
  const isTotal = ({ cells, line }: Row): boolean =>
    cells.some((cell) => /^(total|sum)s?:?$/i.test(cell)) &&
    ['m', 'n', 'k'].every((column) => {
      const valueOf = (values: string[]): number => wholeNumberIn(values[columns.indexOf(column)] ?? '') || 0;
      const above = rows.filter((row) => row.line < line).reduce((sum, row) => sum + valueOf(row.cells), 0);
      return [0, above].includes(valueOf(cells));
    });

  return rows
    .filter((row) => !isHeader(row) && !isTotal(row))
    .map(({ line, cells }) => {
      const where = `${path}, line ${line}`;
      if (cells.slice(columns.length).some(Boolean)) {
        throw failure(
          'ERR_FILE',
          `${where}: ${cells.length} values under ${columns.length} columns; write numbers without separators`,
        );
      }
      const cell = (column: string): string => cells[columns.indexOf(column)] ?? '';
      const count = (column: string, text = cell(column)): number => {
        const value = wholeNumberIn(text);
        if (!Number.isSafeInteger(value) || value < 1)
          throw mismatch(
            'ERR_FILE',
            `${where}, column ${column}`,
            'a whole number from 1 up, without separators',
            text,
          );
        return value;
      };
      return {
        m: count('m'),
        n: count('n'),
        k: count('k'),
        batches: count('batch', cell('batch') || '1'),
        layout: checkOneOf(
          'ERR_FILE',
          `${where}, column layout`,
          cell('layout').toLowerCase() || defaults.layout,
          LAYOUTS,
        ),
        dtype: checkOneOf(
          'ERR_FILE',
          `${where}, column dtype`,
          cell('dtype').toLowerCase() || defaults.dtype,
          OPERAND_DTYPES,
        ),
        name: cell('name') || undefined,
      };
    });
}
