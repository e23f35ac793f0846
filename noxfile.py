"""Checks and benchmarks. They run in the one environment that `uv run` has already made."""

import nox

nox.options.default_venv_backend = "none"
nox.options.sessions = ["lint", "tests"]

PACKAGES = ("common", "learn", "bird", "plant", "fish", "geo", "app")
# Two tests run at once, so each keeps to one core unless it asks for more workers.
ONE_CORE = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1")
COMPILE_ONCE = {"PYTHONDONTWRITEBYTECODE": ""}  # else every worker compiles what it imports


@nox.session
def lint(session: nox.Session) -> None:
    """ruff, strict mypy, and the direction of imports."""
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def tests(session: nox.Session) -> None:
    """Every test. Those on real data need LIFECLEF_DATA."""
    options = session.posargs or ("--numprocesses=2", "--dist=loadfile", "--no-loadscope-reorder")
    session.run("pytest", *options, env=ONE_CORE | COMPILE_ONCE)


def add_session(package: str) -> None:
    def run(session: nox.Session) -> None:
        session.run("pytest", f"tests/{package}", f"packages/{package}", *session.posargs)

    run.__doc__ = f"The tests of lifeclef.{package}."
    nox.session(name=package)(run)


for package in PACKAGES:
    add_session(package)


@nox.session
def bench(session: nox.Session) -> None:
    """Time every command beside its peers, and write the table in docs/benchmarks.md."""
    session.run("uv", "run", "--group", "bench", "python", "-m", "benchmarks", *session.posargs)


@nox.session
def install(session: nox.Session) -> None:
    """Install the wheel and the git URL in empty environments, and run the demos there."""
    session.run("python", "tests/installing/check.py", *session.posargs)
