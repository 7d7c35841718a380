const { mkdtempSync, readFileSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { gemm, kernels, random } = require('warpgemm');
const { checkKernels } = require('../dist/bench/check');
const { multiply } = require('../dist/bench/operands');
const { readShapes } = require('../dist/bench/shapes-file');
const { suiteCases } = require('../dist/bench/suites');
const { summarise } = require('../dist/bench/summary');
const { Sample } = require('../dist/bench/verify');
const { hasGpu, onEachDevice, onGpu } = require('./support/devices');
const { coded } = require('./support/errors');
const { cli } = require('./support/process');

const folder = mkdtempSync(join(tmpdir(), 'warpgemm-'));
afterAll(() => rmSync(folder, { recursive: true }));

function file(content) {
  writeFileSync(join(folder, 'shapes.csv'), content);
  return join(folder, 'shapes.csv');
}

onEachDevice('warpgemm bench', (device) => {
  const bench = (...args) => cli(['bench', '--device', device, ...args]);

  test('times and verifies a shape and a file', () => {
    const { stdout, status } = bench(
      '--m',
      '33',
      '--n',
      '65',
      '--k',
      '17',
      '--layout',
      'tn',
      '--shapes',
      file('m,n,k,batch\n8,9,10,3\n'),
      '--json',
    );
    const timed = { verified: true, warpgemm: { seconds: expect.any(Number) } };
    expect(status).toBe(0);
    expect(JSON.parse(stdout).suites).toMatchObject([
      { name: 'shapes.csv', results: [{ m: 8, n: 9, k: 10, batches: 3, ...timed }] },
      { name: 'shape', results: [{ m: 33, n: 65, k: 17, layout: 'tn', ...timed }] },
    ]);
  });

  test.each(['fp8-blocks', 'int8', 'weights-int4', 'sparse'])(
    'times and verifies the format %s',
    (format) => {
      const { stdout, status } = bench('--m', '16', '--n', '256', '--k', '384', '--format', format, '--json');
      expect(status).toBe(0);
      expect(JSON.parse(stdout).suites[0].results).toMatchObject([{ format, verified: true }]);
    },
  );

  test.each(['f16', 'f32', 'f64'])('the ladder climbs through each family for %s', (dtype) => {
    const { stdout } = bench('--ladder', '--m', '128', '--n', '128', '--k', '128', '--dtype', dtype);
    for (const { family } of kernels(device).filter(({ dtypes }) => dtypes.includes(dtype)))
      expect(stdout).toMatch(new RegExp(`│ ${family}_.*ok`));
    expect(stdout).toMatch(/Baseline: cuBLASLt|No comparison with cuBLASLt/);
  });
});

onEachDevice('warpgemm check', (device) => {
  test('passes every kernel', () => {
    const { status, stdout } = cli(['check', '--device', device, '--json']);
    const names = [
      ...kernels(device).map(({ name }) => name),
      ...(device === 'cpu' ? [] : ['between products']),
    ];
    const verdicts = names.map((kernel) => ({ kernel, faults: [] }));
    expect(JSON.parse(stdout)).toMatchObject({ device, node: process.version, kernels: verdicts });
    expect(status).toBe(0);
  });
});

test('check notices a product that is wrong or throws', () => {
  const faults = (run) => checkKernels('cpu', run).next().value.faults;
  const wrongInF16 = (each, set) => {
    multiply(each, set);
    if (each.dtype === 'f16' && each.name === 'gated') set.out.slice(-1, -1).write(set.out.slice(-1, 0, 1));
  };
  expect(faults(wrongInF16)).toEqual(
    Array(16).fill(expect.stringMatching(/^gated .* f16 ..: element \d+ is/)),
  );
  expect(faults((_, { a }) => gemm(a))[0]).toMatch(/expected a Matrix/);
});

test('the report is one page, in which names stay text', () => {
  const path = join(folder, 'report.html');
  cli([
    'bench',
    '--shapes',
    file('name,m,n,k\n</table><script>alert(1)</script>,8,9,10\n'),
    '--report',
    path,
  ]);
  const page = readFileSync(path, 'utf8');
  expect(page).toContain('<td>&lt;/table&gt;&lt;script&gt;alert(1)');
  expect(page).toMatch(/<canvas data-chart="[^"]*Roofline/);
  expect(page).not.toMatch(/<script>alert|<(script|link|img)[^>]* (src|href)=/);
});

onGpu('warpgemm bench', () => {
  test('says so when cuBLASLt is missing', () => {
    const { stdout } = cli(['bench', '--m', '8', '--n', '8', '--k', '8'], {
      WARPGEMM_CUBLASLT: join(folder, 'none.so'),
    });
    expect(stdout).toMatch(/No comparison with cuBLASLt: libcublasLt was not found/);
  });
});

test.each([
  [['bench', '--m', '8'], /all of --m, --n and --k/],
  [['bench', '--m', '1.5'], /whole number/],
  [['bench', 'huge'], /suite: expected one of/],
  [['bench', '--dtype', 'int'], /Allowed choices/],
  [['bench', '--shapes', 'missing.csv'], /missing\.csv.*ERR_FILE/],
  [['bench', 'medium', '--ladder'], /one shape/],
])('warpgemm %p is refused', (args, message) => {
  expect(cli(args)).toMatchObject({ status: 1, stdout: '', stderr: expect.stringMatching(message) });
});

test('warpgemm info says why a GPU is not in use', () => {
  const env = { CUDA_VISIBLE_DEVICES: '', WARPGEMM_DEVICE: '' };
  const reason = hasGpu ? /CUDA_VISIBLE_DEVICES/ : /no NVIDIA GPU/;
  expect(JSON.parse(cli(['info', '--json'], env).stdout)).toMatchObject({
    defaultDevice: 'cpu',
    whyNoGpu: expect.stringMatching(reason),
  });
  expect(cli(['info'], env).stdout).toMatch(reason);
});

test('verification notices a wrong or missing result', () => {
  const [a, b, out] = [
    [40, 300],
    [300, 50],
    [40, 50],
  ].map((shape, seed) => random(shape, { dtype: 'bf16', device: 'cpu', seed }));
  const sample = new Sample({ m: 40, n: 50, k: 300, batches: 1, dtype: 'bf16' }, { a, b, out });
  const computations = [
    () => gemm(a, b, { out }),
    () => undefined,
    () => gemm(a.slice(1, 1), b.slice(0, 1), { out }),
  ];
  expect(computations.map((compute) => sample.confirms(compute))).toEqual([true, false, false]);
});

test('a summary gives the geometric mean and the worst case of each group', () => {
  const result = (m, speedup, group) => ({ m, n: 2, k: 3, batches: 1, layout: 'nt', speedup, group });
  expect(summarise('s', [result(1, 8, 'x'), result(2, 0.5, 'x'), result(3, undefined, 'y')])).toEqual([
    { name: 's, x', cases: 2, geometricMean: expect.closeTo(2), worst: 0.5, worstCase: '2×2×3 nt' },
  ]);
});

test('the random suite follows its seed', () => {
  const cases = (seed) => suiteCases('random', { seed, dtype: 'bf16', onCpu: false });
  expect(cases(1)).toHaveLength(100);
  expect(cases(1)).toEqual(cases(1));
  expect(cases(1)).not.toEqual(cases(2));
});

describe('a file of shapes', () => {
  const read = (content) =>
    readShapes(file(content), { layout: 'nt', dtype: 'bf16' }).map(({ m, n, k, layout }) => [
      m,
      n,
      k,
      layout,
    ]);

  test.each([
    ['clean', 'm,n,k,layout\n1,20,3000,nn\n4,5,6,\n'],
    ['semicolons, a BOM and CRLF', '\ufeffm;n;k;layout\r\n1;20;3000;nn\r\n4;5;6;\r\n'],
    ['tabs, capitals and other columns', 'Note\tK\tN\tM\tLayout\nx, y\t3000\t20\t1\tNN\n\t6\t5\t4\n'],
    [
      'a title, empty rows and spaces',
      'My shapes, 2027\n\n m , n , k , layout\n,,,\n"1", 20.0, 3 000, nn\n\n4,5,6',
    ],
    ['an exponent and a total', 'name,m,n,k,layout\nx,1,20,3.0E+03,nn\ny,4,5,6,\nTotal,5,25,3006,\n'],
    ['a layer named sum', 'name,m,n,k,layout\nx,1,20,3000,nn\nsum,4,5,6,\nSum:,,,,\n'],
    ['UTF-16', Buffer.from('\ufeffm\tn\tk\tlayout\n1\t20\t3000\tnn\n4\t5\t6\n', 'utf16le')],
  ])('reads with %s', (_, content) => {
    expect(read(content)).toEqual([
      [1, 20, 3000, 'nn'],
      [4, 5, 6, 'nt'],
    ]);
  });

  test.each([
    ['1,2,3\n', /header row/],
    ['m,n,k\n', /no shapes/],
    ['m,n,k,M\n1,2,3,4\n', /two columns named m/],
    ['m;n;k\n1;2;3\n1;2;4.096\n', /line 3, column k.*'4\.096'/],
    ['m,n,k\n1,2,4,096\n', /line 2: 4 values under 3 columns/],
    ['m,n,k\n1,2\n', /line 2, column k/],
    ['m,n,k\n1,2,3\n"4,5,6\n', /Quote Not Closed/],
    ['m,n,k,layout\n1,2,3,xy\n', /column layout/],
  ])('refuses %j', (content, message) => {
    expect(() => read(content)).toThrow(coded('ERR_FILE', message));
  });
});
