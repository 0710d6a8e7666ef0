"""The card's YAML front matter, from which `datasets` and the Hub read the configs and their files."""

import re
import unicodedata
from pathlib import Path
from typing import Any

import yaml

from corpusgen.dataset.manifest import CARD_FILENAME, CorruptDatasetError, Manifest

# The Hub rejects a card with an unknown license id. These are the ids on its list that are used for text.
_HUB_LICENSE_ID = re.compile(
    r"apache-2\.0|mit|isc|bsd(-[23]-clause)?|mpl-2\.0|epl-[12]\.0|eupl-1\.[12]|unlicense|artistic-2\.0|afl-3\.0"
    r"|gfdl|gpl(-[23]\.0)?|agpl-3\.0|lgpl(-2\.1|-3\.0|-lr)?|cc|cc0-1\.0|cc-by-(2\.0|2\.5|3\.0|4\.0)|cc-by-sa-[34]\.0"
    r"|cc-by-nc-[234]\.0|cc-by-nd-4\.0|cc-by-nc-nd-[34]\.0|cc-by-nc-sa-[234]\.0|odc-by|odbl|pddl|etalab-2\.0|c-uda"
    r"|cdla-sharing-1\.0|cdla-permissive-[12]\.0|unknown"
)
_SIZE_BOUNDS = ("1K", "10K", "100K", "1M", "10M", "100M", "1B", "10B", "100B")


def format_card_header(manifest: Manifest) -> str:
    """Return the YAML front matter of the card for `manifest`, with its `---` delimiters."""
    digit_count = len(str(sum(shard.rows for shard in manifest.shards)))
    size = "n<1K" if digit_count < 4 else f"{_SIZE_BOUNDS[digit_count - 4]}<n<{_SIZE_BOUNDS[digit_count - 3]}"
    header = {
        "pretty_name": " ".join(manifest.name.split()),
        "language": ["ro"],
        **_build_license_fields([source.get("license") for source in manifest.corpus["sources"]]),
        "task_categories": ["text-generation", "token-classification"],
        "tags": ["diacritic-restoration", "corpusgen"],
        "size_categories": [size],
        "configs": _build_header_configs(manifest),
    }
    return f"---\n{yaml.safe_dump(header, sort_keys=False, allow_unicode=True, width=200)}---\n"


def validate_card_header(card_path: Path, manifest: Manifest) -> None:
    """Check that a card directs `load_dataset` to the shards of `manifest`. The rest of a card may be edited.

    Raises:
        CorruptDatasetError: The card is missing, has no front matter, or lists other configs or files.
    """
    if not card_path.is_file():
        raise CorruptDatasetError(f"{CARD_FILENAME} is missing, and load_dataset needs it to find the shards")
    try:
        match = re.match(r"(?s)\s*---\n(.*?)\n---[ \t]*(\n|$)", card_path.read_text(encoding="utf-8"))
        header = yaml.safe_load(match[1]) if match else None
    except ValueError, yaml.YAMLError, RecursionError:
        header = None
    if not isinstance(header, dict):
        raise CorruptDatasetError(
            f"{CARD_FILENAME} does not start with a YAML header in UTF-8 (without a byte order mark)"
        )
    if header.get("configs") != _build_header_configs(manifest):
        raise CorruptDatasetError(f"the configs in the header of {CARD_FILENAME} do not match the manifest")


def has_conflicting_defaults(manifest: Manifest) -> bool:
    """Return whether a config named `default` follows the first one, which makes `load_dataset` raise an error."""
    return "default" in list(manifest.configs)[1:]


def _build_header_configs(manifest: Manifest) -> list[dict[str, Any]]:
    """List each config's files by name, since a glob would match stale files and ignore missing ones."""
    configs: list[dict[str, Any]] = [
        {
            "config_name": name,
            "data_files": [
                {"split": split, "path": [shard.path for shard in shards]}
                for split, shards in config.shards_by_split.items()
            ],
        }
        for name, config in manifest.configs.items()
    ]
    configs[0]["default"] = True
    return configs


def _build_license_fields(license_names: list[str | None]) -> dict[str, Any]:
    """Map licenses to Hub ids. Those without one become `other`, for which the Hub requires a `license_name`."""
    slugs = dict.fromkeys("-".join((name or "unknown").lower().split()) for name in license_names)
    custom_slugs = [slug for slug in slugs if not _HUB_LICENSE_ID.fullmatch(slug)]
    fields: dict[str, Any] = {"license": [slug for slug in slugs if slug not in custom_slugs]}
    if custom_slugs:
        unaccented = unicodedata.normalize("NFKD", "-and-".join(custom_slugs)).encode("ascii", "ignore").decode()
        fields["license"].append("other")
        fields["license_name"] = re.sub(r"[^a-z0-9.]+", "-", unaccented)[:80].strip("-.") or "custom"
    return fields
