#!/usr/bin/env bash
# Packs the last commit, with a prebuilt addon, into warpgemm-VERSION.tgz. Needs micromamba, which fetches the
# toolchain: CUDA 12 runs on drivers from 525, and the old sysroot keeps to glibc 2.28.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
tools=$root/build/release-tools
cuda=12.9
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

[[ -x $tools/bin/libdeflate-gzip ]] || micromamba create --yes --quiet --prefix "$tools" --channel conda-forge \
  cuda-nvcc=$cuda cuda-cudart-static=$cuda gxx_linux-64=12 sysroot_linux-64=2.28 patchelf libdeflate
git -C "$root" archive HEAD | tar -x -C "$work"
cd "$work"
npm ci --ignore-scripts

export WARPGEMM_ARCHS=75,80,89,90a,100,120,120core
export CXX=$tools/bin/x86_64-conda-linux-gnu-g++
export CUDAHOSTCXX=$CXX PATH=$tools/bin:$PATH LDFLAGS='-static-libstdc++ -static-libgcc -s'
# PATH does not decide: prebuildify puts Node's folder first, and another nvcc may be in it.
export CUDA_HOME=$tools
# The only compression that driver 525 reads would leave the tarball larger than none.
export CUDAFLAGS=-Xfatbin=-compress=false

# The compiler leaves its own library folder in each addon's search path.
npx prebuildify --napi --tag-libc --node-gyp true \
  --preinstall 'npm run build && patchelf --remove-rpath build/Release/*.node bench/build/Release/*.node'
node dist/lib/cli/main.js info | grep -F "CUDA $cuda for" || {
  echo "The addon was not built with CUDA $cuda, so it would not run on driver 525." >&2
  exit 1
}
npm pkg delete scripts
tarball=$(npm pack --silent)
# The same format as npm's own, and 6% smaller.
gzip -dc "$tarball" | libdeflate-gzip -12 >"$root/$tarball"
echo "$tarball"
