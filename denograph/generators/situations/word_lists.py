"""The word lists for situation recognition, which `word_lists.toml` defines and explains."""

import tomllib
from pathlib import Path

from denograph.reducers.resources import split_items

_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
EXCLUDED_VERBS = split_items(_LISTS["excluded_verbs"])
POSTURE_VERBS = split_items(_LISTS["posture_verbs"])
DIRECTED_VERBS = split_items(_LISTS["directed_verbs"])
EXCLUDED_NOUNS = split_items(_LISTS["excluded_nouns"])
REGION_NOUNS = split_items(_LISTS["region_nouns"])
