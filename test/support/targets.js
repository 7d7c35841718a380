// Cards to plan for without having them. Figures are from their data sheets.
const { gpuTarget } = require('../../dist/lib/plan/target');

function card(
  name,
  arch,
  multiprocessors,
  sharedKiB,
  l2MiB,
  gigahertz,
  gigabytes,
  terabytesPerSecond,
  onlyCore,
) {
  const sharedBytesPerSm = sharedKiB * 1024;
  const facts = {
    name,
    arch,
    multiprocessors,
    sharedBytesPerSm,
    sharedBytesPerBlock: sharedBytesPerSm - (arch >= 80 ? 1024 : 0),
    l2Bytes: l2MiB * 2 ** 20,
    clockHertz: gigahertz * 1e9,
    memoryBytes: gigabytes * 1e9,
    bytesPerSecond: terabytesPerSecond * 1e12,
  };
  return gpuTarget(facts, arch === 90, onlyCore);
}

module.exports = {
  T4: card('T4', 75, 40, 64, 4, 1.59, 16, 0.32),
  A100: card('A100', 80, 108, 164, 40, 1.41, 80, 2.04),
  L4: card('L4', 89, 58, 100, 48, 2.04, 24, 0.3),
  H100: card('H100', 90, 132, 228, 50, 1.98, 80, 3.35),
  B200: card('B200', 100, 148, 228, 126, 1.97, 180, 7.7),
  RTX5090: card('RTX 5090', 120, 170, 100, 96, 2.41, 32, 1.79),
  LATER: card('card with only the core entries', 120, 170, 100, 96, 2.41, 32, 1.79, true),
};
