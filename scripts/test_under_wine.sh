#!/usr/bin/env bash
# Runs pytest, with this script's arguments, in a Windows Python under Wine 10.
# Needs wine, micromamba and uv. What it installs goes to .wine/.
set -euo pipefail
cd "$(dirname "$0")/.."

python=$PWD/.wine/python
export WINEPREFIX=$PWD/.wine/prefix WINEDEBUG=-all WINEPATH="Z:$python/Library/bin"
# Wine's own C runtime lacks functions that NumPy calls, so Microsoft's takes its place.
export WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe=;ucrtbase,vcruntime140,vcruntime140_1,msvcp140,vcomp140=n,b"
# NumPy's AVX kernels for large matrices crash under Wine.
export OPENBLAS_CORETYPE=Nehalem

if [ ! -f "$python/python.exe" ]; then
    micromamba create -y -q -p "$python" --platform win-64 --override-channels -c conda-forge \
        python=3.14 ucrt vc14_runtime
    rm -rf "${python:?}/lib" # where there is one, Wine would take it for Lib
fi
if [ ! -d "$WINEPREFIX" ]; then
    wine wineboot --init
    cp "$python/ucrtbase.dll" "$WINEPREFIX/drive_c/windows/system32/"
fi
uv pip install --quiet --python-platform windows --python-version 3.14 --constraint constraints.txt \
    --target "$python/Lib/site-packages" --reinstall-package meshdex '.[dev]'
wine "$python/python.exe" -m pytest "$@" </dev/null 2>&1 | cat # Wine needs pipes, or a terminal
