#!/bin/sh
# Install this kit, with no network, and run the GPU check. Arguments go to the check; PYTHON names the interpreter.
set -eu
kit=$(cd "$(dirname "$0")" && pwd)
python=${PYTHON:-python3}
wanted=$(cat "$kit/python-version")
found=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
if [ "$found" != "$wanted" ]; then
    echo "This kit is for Python $wanted, and $python is $found. Set PYTHON, or pack it with --python $found." >&2
    exit 2
fi

environment=$kit/environment
if [ ! -e "$environment/installed" ]; then
    "$python" -m venv --clear --without-pip "$environment"
    "$python" -m pip --python "$environment/bin/python" install --quiet --disable-pip-version-check \
        --no-index --no-deps "$kit"/wheels/*.whl
    # The node's own packages come after the kit's. --system-site-packages would miss those of a virtual environment.
    "$python" -c 'import site; print(*site.getsitepackages(), sep="\n")' \
        > "$environment/lib/python$wanted/site-packages/node.pth"
    touch "$environment/installed"
fi
[ "${1:-}" = --install-only ] && exit 0
cd "$kit/check"
exec "$environment/bin/python" -m benchmarks.gpu.check --output "$kit/report" "$@"
