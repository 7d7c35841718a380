/** The report as one self-contained HTML page. */
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import escapeHtml from 'escape-html';
import { ratioChart, rooflineChart } from './charts';
import type { Report } from './run';
import { filledColumns, headLines, RESULT_COLUMNS, suiteTitle, summaryLine } from './table';

const STYLE = `
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em; color: #222 }
figure { position: relative; height: 440px; margin: 1.5em 0 }
table { border-collapse: collapse; font-size: 13px; white-space: nowrap }
th, td { padding: 2px 8px; text-align: left; border-bottom: 1px solid #ddd }
.number { text-align: right; font-variant-numeric: tabular-nums }
details { overflow-x: auto }`;

/** Draws each chart, and labels its points and its ticks, which JSON cannot say how to do. */
const SCRIPT = `
for (const canvas of document.querySelectorAll('canvas')) {
  const config = JSON.parse(canvas.dataset.chart);
  config.options.plugins.tooltip = { callbacks: { label: ({ raw }) => raw.label } };
  for (const scale of Object.values(config.options.scales)) {
    if (!scale.marks) continue;
    scale.afterBuildTicks = (axis) => { axis.ticks = scale.marks.map(([value]) => ({ value })); };
    scale.ticks = { autoSkip: false, callback: (_, index) => scale.marks[index][1] };
  }
  new Chart(canvas, config);
}`;

function paragraph(lines: readonly string[]): string {
  return `<p>${lines.map(escapeHtml).join('<br>')}</p>`;
}

function section(suite: Report['suites'][number]): string {
  const columns = filledColumns(RESULT_COLUMNS, suite.results);
  const row = (tag: string, cells: string[]): string =>
    `<tr>${cells.map((text, i) => `<${tag}${columns[i].numeric ? ' class="number"' : ''}>${escapeHtml(text)}</${tag}>`).join('')}</tr>`;
  const rows = suite.results.map((result) =>
    row(
      'td',
      columns.map((column) => column.cell(result) ?? ''),
    ),
  );
  const open = suite.results.length <= 20 || suite.results.some(({ verified }) => !verified);
  return `<h2>${escapeHtml(suiteTitle(suite))}</h2>${paragraph(suite.summaries.map(summaryLine))}
<details${open ? ' open' : ''}><summary>All cases</summary>
<table>${row(
    'th',
    columns.map(({ title }) => title),
  )}\n${rows.join('\n')}</table></details>`;
}

export function formatPage(report: Report): string {
  const figures = [ratioChart(report), rooflineChart(report)].flatMap((chart) =>
    chart ? [`<figure><canvas data-chart="${escapeHtml(JSON.stringify(chart))}"></canvas></figure>`] : [],
  );
  const library = readFileSync(join(dirname(require.resolve('chart.js')), 'chart.umd.min.js'), 'utf8');
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>warpgemm bench</title>
<style>${STYLE}</style>
<h1>warpgemm bench</h1>
${paragraph(headLines(report))}
${figures.join('\n')}
${report.suites.map(section).join('\n')}
<script>${library.replace(/^\/\/# sourceMappingURL.*/m, '')}</script>
<script>${SCRIPT}</script>
</html>
`;
}
