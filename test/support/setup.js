// Tests neither read nor write the tuning cache of whoever runs them.
module.exports = () => {
  process.env.WARPGEMM_CACHE = 'off';
};
