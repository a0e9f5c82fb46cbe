#!/bin/bash
# Runs inside the new Debian root, and makes `python3 -m venv` quicker there. Its inputs lie beside it.
set -euo pipefail
in=${BASH_SOURCE[0]%/*}
venv=$(python3 -c 'import venv; print(*venv.__path__)')

python3 -m venv /usr/lib/bulkhead/venv
install -m 644 "$in/copy-pip.py" "$venv/_copy_pip.py"
# An upgrade of Python's packages undoes this edit.
sed -i '/^        """Installs or upgrades pip in a virtual environment"""$/a\
        from venv._copy_pip import copy_into\
        if copy_into(self, context):\
            return' "$venv/__init__.py"
python3 -m compileall -q "$venv"
