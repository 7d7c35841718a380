// The names of the catalogue entries to test. Without a GPU, those of an H100 show as skipped.
const { kernels } = require('warpgemm');
const { computes } = require('../../dist/lib/plan/catalogue');
const { hasGpu } = require('./devices');
const { H100 } = require('./targets');

function kernelsFor(device, dtype, precision = 'full') {
  const able =
    device !== 'cpu' && !hasGpu
      ? H100.kernels.filter((kernel) => computes(kernel, dtype, precision))
      : kernels(device).filter(({ dtypes, precisions }) =>
          dtype === 'f32' ? precisions.includes(precision) : dtypes.includes(dtype),
        );
  return able.map(({ name }) => name);
}

module.exports = { kernelsFor };
