// Runs each JavaScript sample of the docs. A comment after console.log gives the line that it must print.
const { readdirSync, readFileSync } = require('node:fs');
const { join } = require('node:path');
const { node, ROOT } = require('./support/process');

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

test.each(samples)('%s, sample %d', (_page, _number, source) => {
  const promised = [...source.matchAll(/console\.log\(.*\); \/\/ (.*)/g)].map(([, line]) => `${line}\n`);
  expect(promised).not.toEqual([]);
  expect(node(['--input-type=module', '-e', source])).toMatchObject({
    status: 0,
    stderr: '',
    stdout: promised.join(''),
  });
});
