"""`make test-windows`: the manual's offline install, and the ship's and the page's tests, under Wine.

It needs `wine`, `x86_64-w64-mingw32-gcc` and `micromamba`, and keeps its files in `.towline/windows`.

Windows Python is conda-forge's newest. While that is older than the release that Towline needs, a copy of the source
without the word `lazy` is tested, and `set_groups` gets a stand-in.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
WORK = ROOT / ".towline/windows"
CONDA, PREFIX, SOURCE, WHEELS, VENV = (WORK / name for name in ("python", "prefix", "source", "wheels", "venv"))
FOR_TESTS = (
    "pytest",
    "hypothesis",
    "trustme",
    "boto3",
    "aws-lambda-powertools",
    "pyjwt",
    "rfc8785",
    "psutil",
    "sqlalchemy",
)
SHIP_TESTS = (
    *(f"tests/vessel/test_{name}.py" for name in ("airtime", "attachments", "damage", "documents", "life", "link")),
    *(f"tests/vessel/test_{name}.py" for name in ("mail", "recovery", "stock")),
    *("tests/crew/test_api.py", "tests/crew/test_schedule.py", "tests/formats/test_ship_formats.py"),
)
PAGE_TESTS = ("tests/crew/test_page.py",)

# Wine 8 lacks this library, which wheels built with Rust need.
PRNG = """#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
"""
STAND_INS = """import _winapi, ssl, sys
del _winapi.CopyFile2  # Wine 8 lacks this, and what the next needs
sys.modules["_wmi"] = None
if not hasattr(ssl.SSLContext, "set_groups"):
    ssl.SSLContext.set_groups = lambda context, groups: context.set_ecdh_curve(groups.partition(":")[0])
"""
ENVIRONMENT = os.environ | {
    "WINEPREFIX": str(PREFIX),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml=",
    "WINEPATH": f"Z:{CONDA};Z:{CONDA}/Library/bin",
    "CONDA_OVERRIDE_WIN": "10",
}


def run(*command, cwd=ROOT, **variables):
    """Through pipes, since Python under Wine does not start with a file as its output."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(list(map(str, command)), cwd=cwd, env=ENVIRONMENT | variables, **pipes) as process:
        for line in process.stdout:
            sys.stdout.buffer.write(line)
            sys.stdout.flush()
    if process.returncode:
        sys.exit(f"Failed: {' '.join(map(str, command))}")


def prepare_wine():
    """Returns Python's version."""
    if missing := [name for name in ("wine", "x86_64-w64-mingw32-gcc", "micromamba") if not shutil.which(name)]:
        sys.exit(f"Install these first: {', '.join(missing)}.")
    WORK.mkdir(parents=True, exist_ok=True)
    if not (CONDA / "python.exe").exists():
        run("micromamba", "create", "-qy", "-p", CONDA, "--platform", "win-64", "-c", "conda-forge", "python")
    if not (library := PREFIX / "drive_c/windows/system32/bcryptprimitives.dll").exists():
        subprocess.run(["wine", "winecfg", "-v", "win10"], env=ENVIRONMENT, check=True)
        (source := WORK / "prng.c").write_text(PRNG)
        run("x86_64-w64-mingw32-gcc", "-shared", "-o", library, source, "-ladvapi32")
    (CONDA / "Lib/sitecustomize.py").write_text(STAND_INS)
    return "3." + max(each.stem.removeprefix("python3") for each in CONDA.glob("python3??.dll"))


def copy_source(version):
    for folder in (SOURCE, VENV):
        shutil.rmtree(folder, ignore_errors=True)
    names = subprocess.check_output(["git", "ls-files", "-zco", "--exclude-standard"], cwd=ROOT, text=True)
    needed = (ROOT / ".python-version").read_text().strip()
    for name in filter(lambda name: (ROOT / name).is_file(), names.split("\0")):
        content = (ROOT / name).read_bytes()
        if version < needed and name.endswith((".py", "pyproject.toml")):
            content = re.sub(rb"(?m)^lazy ", b"", content).replace(f'">={needed}"'.encode(), f'">={version}"'.encode())
        (SOURCE / name).parent.mkdir(parents=True, exist_ok=True)
        (SOURCE / name).write_bytes(content)


def install_offline(version):
    """As docs/crew.md has it, and then what the tests need."""
    pip, python = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"), VENV / "Scripts/python.exe"
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", WHEELS, SOURCE)
    download = *pip, "download", "--platform", "win_amd64", "--python-version", version, "--only-binary=:all:"
    run(*download, "-d", WHEELS, *WHEELS.glob("towline-*.whl"), "colorama", *FOR_TESTS)
    run("wine", CONDA / "python.exe", "-m", "venv", VENV)
    install = "wine", python, "-m", "pip", "install", "--quiet", "--no-index", "--find-links", f"Z:{WHEELS}"
    run(*install, "towline")
    run("wine", VENV / "Scripts/towline.exe", "ship", "--help")
    run(*install, *FOR_TESTS)


if __name__ == "__main__":
    python_version = prepare_wine()
    copy_source(python_version)
    install_offline(python_version)
    run("wine", VENV / "Scripts/python.exe", "-m", "pytest", "-q", "--tb=short", *SHIP_TESTS, cwd=SOURCE)
    run(sys.executable, "-m", "pytest", "-q", *PAGE_TESTS, TOWLINE_ABOARD=f"wine {VENV}/Scripts/towline.exe")
    print(f"Tested under Wine, with Python {python_version}.")
