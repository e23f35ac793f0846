"""Install lifeclef as users do, in empty environments outside the checkout, and run the demos.

`nox -s install` runs this. The wheel is of the working tree and the git URL of its last commit.
Dependencies are resolved afresh, which downloads gigabytes, so it is no part of the default run.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
UV = os.environ.get("UV", "uv")  # `uv run` sets it
DEMOS = ("bird", "plant", "fish", "geo")
_OF_THE_CHECKOUT = ("PYTHONPATH", "MYPYPATH", "VIRTUAL_ENV", "LIFECLEF_")


def run(folder: Path, *command: object) -> None:
    """Run a command in a folder, and show what it printed only if it fails."""
    words = list(map(str, command))
    print("$", *words, flush=True)
    environment = {k: v for k, v in os.environ.items() if not k.startswith(_OF_THE_CHECKOUT)}
    environment |= {"LIFECLEF_CACHE": str(folder / "cache"), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{done.stdout}{done.stderr}\nFailed with the status {done.returncode}.")


def install(folder: Path, python: str, source: str) -> Path:
    """Make an environment that holds only lifeclef, and give its folder of programs."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    run(folder, UV, "venv", "--python", python)
    run(folder, UV, "pip", "install", source)
    return folder / ".venv" / ("Scripts" if os.name == "nt" else "bin")


def check_types(folder: Path, programs: Path) -> None:
    shutil.copy(Path(__file__).with_name("typed_script.py"), folder)
    run(folder, UV, "pip", "install", "mypy", "pandas-stubs")
    run(folder, programs / "mypy", "--strict", "typed_script.py")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", default=["3.11", "3.13"], help="versions, or paths")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the environments here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="lifeclef-installs-") as scratch:
        top = (options.keep or Path(scratch)).absolute()
        top.mkdir(parents=True, exist_ok=True)
        run(top, UV, "build", "--wheel", "--out-dir", scratch, ROOT)
        (wheel,) = Path(scratch).glob("*.whl")
        commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
        sources = {"git": f"git+{ROOT.as_uri()}@{commit}", "wheel": str(wheel)}
        for number, python in enumerate(options.pythons, 1):
            for kind, source in sources.items():
                folder = top / f"lifeclef-{kind}-{number}"
                programs = install(folder, python, source)
                for task in DEMOS:
                    run(folder, programs / "lifeclef", "demo", task, "--out", task)
        check_types(folder, programs)
    print("Every installation ran the demos, and the wheel's types are whole.")


if __name__ == "__main__":
    main()
