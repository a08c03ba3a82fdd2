import pytest

from tools.jobs import ROOT


def reader(program):
    """One of the programs of tools/extras/readers.yml. No test installs anything itself."""
    prefix = ROOT / ".deps/readers"
    if not (prefix / ".complete").exists():
        pytest.skip("needs what `tools/extra.sh readers` installs")
    return prefix / "bin" / program
