import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
MEMBERS = sorted((ROOT / "packages").iterdir())


def settings(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())


def test_the_wheel_depends_on_what_its_members_do():
    needed = {name for member in MEMBERS for name in settings(member)["project"]["dependencies"]}
    third_party = {name for name in needed if not name.startswith("lifeclef")}
    assert set(settings(ROOT)["project"]["dependencies"]) == third_party


def test_the_wheel_bundles_every_member():
    bundled = settings(ROOT)["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert bundled == [f"packages/{member.name}/src/lifeclef" for member in MEMBERS]
    assert not list(ROOT.glob("packages/*/src/lifeclef/__init__.py"))  # it is a namespace
