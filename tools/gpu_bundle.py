"""Packs what a machine with only a compiler and the PyTorch wheel needs to build and test tarmill.

Run it with the environment's Python, as `./run bundle` does. tools/offline.sh uses the result.
"""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

PREFIX = Path(sys.prefix)
LIMIT = 55 * 2**20
PACKAGES = {
    *("cli11", "cppzmq", "fmt", "gmock", "gtest", "libarchive", "libhwy", "libjpeg-turbo"),
    *("libpng", "nlohmann_json", "spdlog", "tbb", "tbb-devel", "xxhash", "yaml-cpp", "zeromq"),
    *("libcurl", "libdeflate", "libexif", "libmatio", "libwebp-base", "libzip", "pugixml", "zlib"),
    *("graphicsmagick", "libutf8proc"),
    *("aws-c-auth", "aws-c-cal", "aws-c-common", "aws-c-http", "aws-c-io", "aws-c-sdkutils"),
    "prometheus-cpp",
}
PYTHON_PACKAGES = ("braceexpand", "prometheus_client", "webdataset")
WANTED = re.compile(r"include/.*|(lib|share)/cmake/.*|lib/[^/]*\.so[^/]*|lib/libhwy[^/]*\.a")
# These packages' CMake files are not used, and would ask for their programs.
UNUSED = re.compile(
    r".*/cmake/(libjpeg-turbo|PNG|ZeroMQ|cppzmq|libzip|xxHash|zlib)/.*", re.IGNORECASE
)


def package_files() -> Iterator[Path]:
    for record in PREFIX.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        if package["name"] in PACKAGES:
            for name in package["files"]:
                if WANTED.fullmatch(name) and not UNUSED.fullmatch(name):
                    yield PREFIX / name


def needed_libraries(library: Path) -> Iterator[Path]:
    listing = subprocess.run(["ldd", library], capture_output=True, text=True, check=True).stdout
    for name, found in re.findall(r"(\S+) => (/.*) \(0x", listing):
        if Path(found).resolve().is_relative_to(PREFIX.resolve()):
            yield PREFIX / "lib" / name


def copy(source: Path, bundle: Path) -> None:
    """Copies a file with the libraries that it needs, or a symlink with its target."""
    target = bundle / source.relative_to(PREFIX)
    if target.is_symlink() or target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, target, follow_symlinks=False)
    if source.is_symlink():
        copy(source.parent / source.readlink(), bundle)
    elif ".so" in source.name and source.read_bytes().startswith(b"\x7fELF"):
        for library in needed_libraries(source):
            copy(library, bundle)


def main(output: Path) -> int:
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        bundle = Path(name)
        for path in package_files():
            copy(path, bundle)
        for package in PYTHON_PACKAGES:
            source = Path(sysconfig.get_path("purelib")) / package
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(source, bundle / "python" / package, ignore=ignore)
        subprocess.run(
            ["tar", "-c", "-I", "xz -T0 -4", "-f", output, "-C", bundle, "."], check=True
        )
    size = output.stat().st_size
    print(f"{output}: {size / 2**20:.1f} MiB, of at most {LIMIT // 2**20}")
    return 0 if size < LIMIT else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
