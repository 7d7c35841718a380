// tune(), its cache and its command.
const { execFile } = require('node:child_process');
const fs = require('node:fs');
const { tmpdir } = require('node:os');
const { dirname, join } = require('node:path');
const { promisify } = require('node:util');
const { capture, explain, gemm, kernels, matrix, tune, zeros } = require('warpgemm');
const { onEachDevice } = require('./support/devices');
const { coded } = require('./support/errors');
const { cli, inChild, ROOT } = require('./support/process');
const { distinct } = require('./support/views');

let env;
beforeEach(() => (env = { WARPGEMM_CACHE: fs.mkdtempSync(join(tmpdir(), 'warpgemm-')) }));
afterEach(() => fs.rmSync(env.WARPGEMM_CACHE, { recursive: true }));

const savedFiles = () =>
  fs
    .readdirSync(env.WARPGEMM_CACHE, { recursive: true })
    .filter((path) => path.includes('/'))
    .map((path) => join(env.WARPGEMM_CACHE, path));

onEachDevice('tuning', (device) => {
  const shape = (m) => ['--device', device, '--dtype', 'f16', '--m', `${m}`, '--n', '72', '--k', '200'];

  // Multiplies ones of that shape in a new process.
  const multiply = (m) =>
    inChild(
      async ({ explain, gemm, matrix }, { m, device }) => {
        const warnings = [];
        process.on('warning', ({ code, message }) => warnings.push(`${code} ${message}`));
        const ones = (rows) =>
          matrix(new Float32Array(rows * 200).fill(1), { shape: [rows, 200], dtype: 'f16', device });
        const [a, b] = [ones(m), ones(72).T];
        const values = [...new Set(await gemm(a, b).read())];
        const { rule, kernel } = explain(a, b);
        return { values, rule, kernel, warnings };
      },
      { m, device },
      env,
    );

  test('takes effect at once and writes none of its arguments', async () => {
    const ones = (shape) =>
      matrix(new Float32Array(shape[0] * shape[1]).fill(1), { shape, dtype: 'bf16', device });
    const [a, b, out] = [ones([33, 100]), ones([100, 65]), ones([33, 65])];
    const options = { c: out, out };
    gemm(a, b, options);
    const { kernel, seconds, defaultSeconds, candidates } = await tune(a, b, options);
    expect(distinct(out)).toEqual([101]);
    expect([seconds > 0, seconds <= defaultSeconds, candidates > 1]).toEqual([true, true, true]);
    expect(explain(a, b, options)).toMatchObject({ rule: 'tuned', kernel });
    expect(explain(a, b).rule).not.toBe('tuned');
    expect(distinct(gemm(a, b, options))).toEqual([201]);
  });

  test.each([
    [0, 4],
    [4, 0],
    [2000, 2000],
  ])('of %d rows and depth %d outlasts the disposal of its operands', async (m, k) => {
    const [a, b] = [zeros([m, k], { device }), zeros([k, 8], { device })];
    const tuning = tune(a, b);
    a.dispose();
    b.dispose();
    expect(kernels(device).map(({ name }) => name)).toContain((await tuning).kernel);
  });

  test('refuses misuse at the call', () => {
    const a = zeros([4, 4], { device });
    expect(() => tune(a, zeros([5, 4], { device }))).toThrow(coded('ERR_SHAPE', /cannot multiply/));
    expect(() => tune(a, a, { kernel: 'naive' })).toThrow(coded('ERR_OPTION', /chooses the kernel/));
    expect(() => capture(() => tune(a, a))).toThrow(coded('ERR_CAPTURE', /tune/));
  });

  test('processes that tune at the same time keep all their results', async () => {
    const run = (m) =>
      promisify(execFile)(process.execPath, ['dist/lib/cli/main.js', 'tune', ...shape(m), '--json'], {
        cwd: ROOT,
        env: { ...process.env, ...env },
      });
    const reports = await Promise.all([5, 6, 7, 7].map(run));
    expect(savedFiles()).toHaveLength(3);
    const [{ kernel }] = JSON.parse(reports[1].stdout).results;
    expect(multiply(6)).toEqual({ values: [200], rule: 'tuned', kernel, warnings: [] });
  });

  test('bench uses the cache only when asked to', () => {
    cli(['tune', ...shape(5)], env);
    const rule = (...args) =>
      JSON.parse(cli(['bench', ...shape(5), '--json', ...args], env).stdout).suites[0].results[0].plan.rule;
    expect([rule() === 'tuned', rule('--tuned')]).toEqual([false, 'tuned']);
  });

  test('a file of format 1 is followed, and a damaged or stale one is reported', () => {
    cli(['tune', ...shape(5)], env);
    const [path] = savedFiles();
    const [kernel, resident] = device === 'cpu' ? ['cpu_portable', 1] : ['naive', 4];
    const entry = {
      format: 1,
      problem: '5x72x200 a=f16:200,1@16 b=f16:1,200@16 out=f16:72,1@16',
      choice: `${kernel} cluster=1x1x1 slices=1 resident=${resident}`,
    };
    fs.writeFileSync(path, JSON.stringify(entry));
    expect(multiply(5)).toEqual({ values: [200], rule: 'tuned', kernel, warnings: [] });

    for (const [content, cause] of [
      [JSON.stringify(entry).slice(0, 40), /damaged/],
      ['null', /damaged/],
      [JSON.stringify({ ...entry, format: 2 }), /format 2/],
      [JSON.stringify({ ...entry, choice: 7 }), /lacks/],
      [JSON.stringify({ ...entry, choice: entry.choice.replace('slices=1', 'slices=999') }), /no choice/],
    ]) {
      fs.writeFileSync(path, content);
      const { values, rule, warnings } = multiply(5);
      expect([values, rule === 'tuned', warnings.length]).toEqual([[200], false, 1]);
      expect(warnings[0]).toMatch(cause);
      expect(warnings[0]).toContain(`WARPGEMM_TUNING_CACHE warpgemm ignores ${path}`);
    }
    cli(['tune', ...shape(5)], env);
    expect(multiply(5)).toMatchObject({ rule: 'tuned', warnings: [] });
    expect(fs.readdirSync(dirname(path))).toHaveLength(1);
  });

  test.each([
    ['HOME', '.cache/warpgemm'],
    ['XDG_CACHE_HOME', 'warpgemm'],
  ])('the cache is under %s by default', (variable, folder) => {
    cli(['tune', ...shape(5)], { WARPGEMM_CACHE: '', XDG_CACHE_HOME: '', [variable]: env.WARPGEMM_CACHE });
    const cache = join(env.WARPGEMM_CACHE, folder);
    expect(fs.globSync('*/*.json', { cwd: cache })).toHaveLength(1);
  });

  test('a cache that cannot be written is an error', () => {
    const blocked = join(env.WARPGEMM_CACHE, 'a file');
    fs.writeFileSync(blocked, '');
    const { status, stderr } = cli(['tune', ...shape(5)], { WARPGEMM_CACHE: blocked });
    expect([status, stderr]).toEqual([1, expect.stringMatching(/cannot write .*ERR_FILE/)]);
  });
});
