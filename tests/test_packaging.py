import tomllib
from pathlib import Path

import pytest
from packaging import tags
from packaging.markers import Marker
from packaging.utils import parse_wheel_filename

ROOT = Path(__file__).parent.parent
MEMBERS = sorted((ROOT / "packages").iterdir())
LOCKED = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
SYSTEMS = {
    "Darwin": (
        {"sys_platform": "darwin", "os_name": "posix", "platform_machine": "arm64"},
        list(tags.mac_platforms((15, 0), "arm64")),
    ),
    "Windows": (
        {"sys_platform": "win32", "os_name": "nt", "platform_machine": "AMD64"},
        ["win_amd64"],
    ),
}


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


def test_every_member_says_that_it_is_typed():
    assert all((one / "src/lifeclef" / one.name / "py.typed").exists() for one in MEMBERS)


def needed(environment):
    """Give the locked packages that `lifeclef[ray]` needs on one system."""
    found, waiting = {}, [{"name": "lifeclef", "extra": ["ray"]}]
    while waiting:
        wanted = waiting.pop()
        if "marker" in wanted and not Marker(wanted["marker"]).evaluate(environment):
            continue
        (package,) = (
            one
            for one in LOCKED
            if one["name"] == wanted["name"] and wanted.get("version") in (None, one["version"])
        )
        if package["name"] not in found:
            found[package["name"]] = package
            waiting += package.get("dependencies", [])
        for extra in wanted.get("extra", []):
            waiting += package["optional-dependencies"][extra]
    return [package for package in found.values() if "registry" in package["source"]]


@pytest.mark.parametrize("minor", [11, 12, 13, 14])
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_lock_has_a_wheel_of_everything_that_a_system_needs(system, minor):
    markers, platforms = SYSTEMS[system]
    python = {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.9"}
    runs = {
        *tags.cpython_tags((3, minor), [f"cp3{minor}"], platforms),
        *tags.compatible_tags((3, minor), f"cp3{minor}", platforms),
    }

    def has_wheel(package):
        names = (wheel["url"].rpartition("/")[2] for wheel in package.get("wheels", []))
        return any(runs & parse_wheel_filename(name)[3] for name in names)

    packages = needed(markers | python | {"platform_system": system})
    assert {"torch", "rasterio", "av"} < {package["name"] for package in packages}
    assert [package["name"] for package in packages if not has_wheel(package)] == []
