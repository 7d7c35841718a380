const { devices } = require('warpgemm');
const { explainAbsence, runnableCode } = require('../dist/lib/machine');
const { hasGpu } = require('./support/devices');
const { inChild } = require('./support/process');

const defaultWith = (env) =>
  inChild(
    ({ defaultDevice }) => {
      try {
        return defaultDevice();
      } catch (error) {
        return `${error.code}: ${error.message}`;
      }
    },
    null,
    { WARPGEMM_DEVICE: '', ...env },
  );

test('devices() ends with the CPU', () => {
  expect(devices().at(-1)).toMatchObject({
    id: 'cpu',
    processors: expect.any(Number),
    memoryBytes: expect.any(Number),
  });
});

test('the default device follows the machine and the environment', () => {
  expect(defaultWith({})).toBe(hasGpu ? 'cuda:0' : 'cpu');
  expect(defaultWith({ WARPGEMM_DEVICE: 'cpu' })).toBe('cpu');
  expect(defaultWith({ CUDA_VISIBLE_DEVICES: '' })).toBe('cpu');
  expect(defaultWith({ WARPGEMM_DEVICE: 'gpu' })).toMatch(/^ERR_DEVICE: WARPGEMM_DEVICE/);
  expect(defaultWith({ WARPGEMM_DEVICE: 'cuda', CUDA_VISIBLE_DEVICES: '-1' })).toMatch(
    /^ERR_DEVICE: cannot use cuda:0/,
  );
});

describe('a GPU that is present but unusable never means the CPU', () => {
  const cuda = { archs: '90a', driverVersion: 13000, runtimeVersion: 13000, error: '', gpus: [] };

  test.each([
    [{ archs: '' }, /built without CUDA.*npm run build/],
    [{ driverVersion: 0, error: 'cudaErrorInsufficientDriver' }, /no NVIDIA driver.*Install/],
    [{ driverVersion: 12020, error: 'cudaErrorInsufficientDriver' }, /supports CUDA 12\.2.*13\.0.*Update/],
    [{ error: 'cudaErrorSystemDriverMismatch' }, /cudaErrorSystemDriverMismatch/],
  ])('%p', (facts, reason) => {
    for (const visible of [undefined, '0']) {
      expect(explainAbsence({ ...cuda, ...facts }, true, visible)).toEqual({
        expected: false,
        reason: expect.stringMatching(reason),
      });
    }
    expect(explainAbsence({ ...cuda, ...facts }, true, '').expected).toBe(true);
    expect(explainAbsence({ ...cuda, ...facts }, false, undefined).expected).toBe(true);
  });

  test.each([
    [90, '80,90a', { arch: 90, onlyCore: false }],
    [89, '80,90a', { arch: 80, onlyCore: false }],
    [120, '80ptx,90a', { arch: 80, onlyCore: false }],
    [121, '90a,120,120core', { arch: 120, onlyCore: false }],
    [130, '90a,120,120core', { arch: 120, onlyCore: true }],
    [100, '80,90a', expect.stringMatching(/built for 80,90a.*WARPGEMM_ARCHS=100/)],
    [70, '75', expect.stringMatching(/too old/)],
  ])('sm_%d with a build for %s', (arch, archs, expected) => {
    expect(runnableCode({ name: 'GPU', arch }, archs)).toEqual(expected);
  });
});
