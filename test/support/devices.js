// Runs a group of tests on each device. GPU tests show as skipped without a GPU, unless WARPGEMM_REQUIRE_GPU is set.
const { devices } = require('warpgemm');

const hasGpu = devices().some(({ id, problem }) => id === 'cuda:0' && !problem);

function onGpu(title, body) {
  if (hasGpu) return describe(`${title} on cuda:0`, () => body('cuda:0'));
  if (!process.env.WARPGEMM_REQUIRE_GPU) return describe.skip(`${title} on cuda:0`, () => body('cuda:0'));
  return test(`${title} on cuda:0`, () => {
    throw new Error('WARPGEMM_REQUIRE_GPU is set, but there is no usable GPU; see `warpgemm info`');
  });
}

function onEachDevice(title, body) {
  describe(`${title} on cpu`, () => body('cpu'));
  onGpu(title, body);
}

module.exports = { hasGpu, onGpu, onEachDevice };
