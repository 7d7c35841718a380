// Runs Node in a child process, from the package's root.
const { spawnSync } = require('node:child_process');
const { join } = require('node:path');

const ROOT = join(__dirname, '..', '..');

function node(args, env = {}) {
  return spawnSync(process.execPath, args, {
    cwd: ROOT,
    encoding: 'utf8',
    timeout: 200_000,
    maxBuffer: 2 ** 26,
    env: { ...process.env, ...env },
  });
}

// Runs `main(warpgemm, argument)` there and gives what it returns. `main` can use nothing from its surroundings.
function inChild(main, argument, env) {
  const source = `Promise.resolve((${main})(require('warpgemm'), ${JSON.stringify(argument)}))
    .then((result) => console.log(JSON.stringify(result ?? null)))`;
  const { status, signal, stdout, stderr } = node(['-e', source], env);
  if (status !== 0) throw new Error(`the child ended with ${signal ?? status}\n${stderr}`);
  return JSON.parse(stdout);
}

const cli = (args, env) => node(['dist/lib/cli/main.js', ...args], env);

module.exports = { ROOT, cli, inChild, node };
