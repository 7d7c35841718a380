// eslint-disable-next-line @typescript-eslint/no-require-imports -- importing it would copy it into dist
export const { version: VERSION } = require('warpgemm/package.json') as { version: string };
