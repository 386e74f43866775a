#!/bin/sh
# Usage: embed.sh SOURCE_DIR FILE...
# Prints a C file that holds each FILE under its path, for page.c.
set -eu
cd "$1"
shift
echo '#include "analysis/report/html/page.h"'
echo 'const struct pw_asset pw_assets[] = {'
for file; do
    test -r "$file"
    echo "{\"$file\", (const char *)(const unsigned char[]){"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0}},'
done
echo '{0}};'
