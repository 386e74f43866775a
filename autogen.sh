#!/bin/sh
# Makes ./configure. Needed in a git checkout, not in a release tarball.
set -eu
cd "$(dirname "$0")"
mkdir -p build-aux/m4
exec autoreconf --install
