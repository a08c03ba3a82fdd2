"""What tools/extras/ lists. No test installs anything itself."""

import pytest

from tools.jobs import ROOT


def installed(name):
    prefix = ROOT / ".deps" / name
    if not (prefix / ".complete").exists():
        pytest.skip(f"needs what `tools/extra.sh {name}` installs")
    return prefix


def reader(program):
    return installed("readers") / "bin" / program


def packages_of(name):
    return installed(name) / "lib/python3.12/site-packages"
