"""Record the content digests of the `standard` benchmark in its recipe: `python -m scripts.standard_digests`.

It builds every config that needs no Tesseract, so it needs the network or CORPUSGEN_MIRROR. It fails if the digests of
a recorded version would change: increment `version` in the recipe first.
"""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

import corpusgen
from corpusgen.builder.fingerprint import hash_json
from corpusgen.builder.recipe import load_recipe
from corpusgen.resources import CORPUS_DIRECTORY, RECIPES_DIRECTORY
from corpusgen.transforms import Ocr

RECIPE_PATH = RECIPES_DIRECTORY / "standard.yaml"
HISTORY_PATH = Path(__file__).parents[1] / "fixtures" / "standard-versions.json"
"""For each version, a hash of its digests, and a hash of the digests that its steps give on the bundled corpus."""

type Digests = dict[str, dict[str, str]]


def list_reproducible_configs() -> list[str]:
    """Return the configs of `standard` whose rows do not depend on an OCR engine."""
    configs = load_recipe(RECIPE_PATH).configs
    return [name for name, steps in configs.items() if not any(isinstance(step, Ocr) for step in steps)]


def compute_digests(*sources: Path) -> Digests:
    """Build the reproducible configs from `sources`, or from the pinned files, and return their content digests."""
    with TemporaryDirectory() as directory:
        manifest = corpusgen.build(
            RECIPE_PATH,
            Path(directory, "standard"),
            sources=sources,
            configs=list_reproducible_configs(),
            workers=1,
            baselines=False,
        )
    return {name: config.digests for name, config in manifest.configs.items()}


def record_digests(replace: bool) -> None:
    """Write the current digests to the recipe and to the version history."""
    version, digests = str(load_recipe(RECIPE_PATH).version), compute_digests()
    history = json.loads(HISTORY_PATH.read_bytes())
    if version in history and history[version]["digests"] != hash_json(digests) and not replace:
        sys.exit(f"the rows differ from those of version {version}; increment `version` in {RECIPE_PATH}")
    history[version] = {"digests": hash_json(digests), "bundled_corpus": hash_json(compute_digests(CORPUS_DIRECTORY))}
    recipe_head = RECIPE_PATH.read_text(encoding="utf-8").partition("\ndigests:")[0]
    digest_lines = yaml.safe_dump({"digests": digests}, sort_keys=False, default_flow_style=None, width=200)
    RECIPE_PATH.write_text(f"{recipe_head}\n{digest_lines}", encoding="utf-8")
    HISTORY_PATH.write_text(json.dumps(history, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replace", action="store_true", help="overwrite a version that has not been released")
    record_digests(parser.parse_args().replace)
