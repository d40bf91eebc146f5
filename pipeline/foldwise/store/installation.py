"""Locates the Snakefile, conf/ and profiles/: in the wheel, or at the root of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
ROOT = PACKAGE / "_packaged" if (PACKAGE / "_packaged").is_dir() else PACKAGE.parents[1]
SNAKEFILE = str(ROOT / "Snakefile")
CONF = ROOT / "conf"
PROFILES = ROOT / "profiles"
