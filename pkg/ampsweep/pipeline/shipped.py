"""The workflow, profiles and studies that come with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds them inside the package, and a checkout at its top.
ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parents[1]
SNAKEFILE = ROOT / "workflow" / "Snakefile"


def studies() -> dict[str, Path]:
    gallery = sorted((ROOT / "config" / "studies").glob("*.yaml"))
    return {"sensing": ROOT / "config" / "config.yaml"} | {path.stem: path for path in gallery}
