// Runs each JavaScript sample of the docs. A comment after console.log gives the line that it must print.
const { mkdtempSync, readdirSync, readFileSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { matrix } = require('warpgemm');
const { saveSafetensors } = require('warpgemm/io');
const { onGpu } = require('./support/devices');
const { node, ROOT } = require('./support/process');
const { inProcesses } = require('./support/ranks');

const pages = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const samples = pages.flatMap((page) =>
  [...readFileSync(join(ROOT, page), 'utf8').matchAll(/^```js\n(.*?)^```/gms)].map(([, source], index) => [
    page,
    index + 1,
    source,
  ]),
);

const connects = ([, , source]) => source.includes('connect(');
const promisedBy = (source) =>
  [...source.matchAll(/console\.log\(.*\); \/\/ (.*)/g)].map(([, line]) => `${line}\n`);

test.each(samples.filter((sample) => !connects(sample)))('%s, sample %d', (_page, _number, source) => {
  const promised = promisedBy(source);
  expect(promised).not.toEqual([]);
  expect(node(['--input-type=module', '-e', source])).toMatchObject({
    status: 0,
    stderr: '',
    stdout: promised.join(''),
  });
});

onGpu('two ranks', () => {
  test.each(samples.filter(connects))('%s, sample %d', async (_page, _number, source) => {
    const folder = mkdtempSync(join(tmpdir(), 'warpgemm-docs-'));
    try {
      await saveSafetensors(join(folder, 'input.safetensors'), { x: matrix([[1, 2]]) });
      await saveSafetensors(join(folder, 'layer.safetensors'), {
        up: matrix([1, 1, 0, 3, -1, 0]).reshape([3, 2]),
        down: matrix([2, 2, 5, 1, 7, 9]).reshape([2, 3]),
        bias: matrix([1, 1]),
      });
      const args = ['--input-type=module', '-e', `process.chdir(${JSON.stringify(folder)});${source}`];
      expect(await inProcesses(args, 2)).toEqual([JSON.parse(promisedBy(source)), null]);
    } finally {
      rmSync(folder, { recursive: true });
    }
  });
});
