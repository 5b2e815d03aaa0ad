#!/bin/sh
# Rebuilds the zoo and prunes the cache. Arguments go to `tfzoo rebuild`; so does the exit code.
#
#   TFZOO_OUT      the results and the report   (outputs/ in the checkout)
#   TFZOO_CACHE    the cache                    (the user's cache folder)
#   TFZOO_TIMEOUT  seconds for one job          (3600)
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
python=$root/.venv/bin/python
[ -x "$python" ] || python=python3
cache=${TFZOO_CACHE:-}

status=0
"$python" "$root/run.py" rebuild "out=${TFZOO_OUT:-$root/outputs}" ${cache:+"cache=$cache"} \
    "timeout=${TFZOO_TIMEOUT:-3600}" "$@" || status=$?
"$python" "$root/run.py" cache prune --days 14 ${cache:+"cache=$cache"}
exit "$status"
