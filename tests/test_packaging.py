import glob
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]


def test_every_package_is_listed_for_the_wheel():
    found = {".".join(p.parent.relative_to(ROOT).parts) for p in (ROOT / "jaxemo").rglob("*.py")}
    assert set(SETTINGS["packages"]) == found | {"jaxemo.conf"}


def test_every_config_template_and_weight_is_listed_for_the_wheel():
    listed = set()
    for package, patterns in SETTINGS["package-data"].items():
        root = ROOT / SETTINGS["package-dir"].get(package, package.replace(".", "/"))
        for pattern in patterns:
            # setuptools uses this glob, which unlike pathlib's passes over hidden files.
            listed |= {root / e for e in glob.glob(pattern, root_dir=root, recursive=True)}  # noqa: PTH207
    files = {path for top in ("jaxemo", "conf") for path in (ROOT / top).rglob("*")}
    data = {path for path in files if path.is_file() and path.suffix not in (".py", ".pyc")}
    assert data and not data - listed
