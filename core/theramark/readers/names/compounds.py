"""Which names may hold the same compound, whatever else they say.

Pairing two screens' drugs must be sure (`drugs.py`). Keeping a compound from predicting itself must
rather miss nothing, so here it is enough that one name's compound stands among the other's words.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import accumulate

from theramark.readers.names.drugs import OTHER_NAMES, drug_key, ingredients, without_salt

_WORD = re.compile(r"\([+±-]\)|[^\W\d_]+|\d+")
_BRACKETS = re.compile(r"\s\([^()]*\)")
# A supplier's code, but not the id of one of PRISM's screens.
_CODE = re.compile(r"\((?!HTS|MTS)([A-Z]{1,5}[- ]?\d{3,}[A-Z]?)[,)]")
_BETWEEN_NAMES = re.compile(r"[;|]|,\s|\sx\s")
# The endings of generic names, by which one is known among other words.
_GENERIC = re.compile(r".{3,}(ib|mab|stat|clax|platin|taxel|tecan|mycin|bicin|limus|tabine|poside)")
_SHORTEST, _MOST_WORDS = 3, 16


def _words(name: str) -> list[str]:
    text = unicodedata.normalize("NFKC", name).replace("−", "-").casefold()
    return [word.lstrip("0") or word for word in _WORD.findall(text)][:_MOST_WORDS]


_GENERIC_NAMES = {
    "".join(_words(other)): name for name, codes in OTHER_NAMES.items() for other in (name, *codes)
}


def sharing_a_compound(
    names: Mapping[str, Iterable[str]], others: Mapping[str, Iterable[str]]
) -> dict[str, set[str]]:
    """For each of `names`, those of `others`. Both give each drug's names, its own among them."""
    by_compound, by_run, by_whole = defaultdict(set), defaultdict(set), defaultdict(set)
    sought = {key for own in names.values() for name in own for key in _compounds(name)}
    for other, own in others.items():
        for name in own:
            for key in _compounds(name):
                by_compound[key].add(other)
            for key in sought & _runs(name):
                by_run[key].add(other)
            # A name such as "A" or "17" is too slight to seek among words, but counts as a whole.
            for key in map(drug_key, ingredients(name)):
                by_whole[key].add(other)
    return {
        drug: set().union(
            *(by_run.get(key, ()) for name in own for key in _compounds(name)),
            *(by_compound.get(key, ()) for name in own for key in _runs(name)),
            *(by_whole.get(drug_key(part), ()) for name in own for part in ingredients(name)),
        )
        for drug, own in names.items()
    }


@lru_cache(maxsize=2**15)
def _runs(name: str) -> frozenset[str]:
    """Each stretch of its words as one key, and for a known code its generic name."""
    words = _words(name)
    runs = (run for start in range(len(words)) for run in accumulate(words[start:]))
    return frozenset(_GENERIC_NAMES.get(run, run) for run in runs)


@lru_cache(maxsize=2**15)
def _compounds(name: str) -> frozenset[str]:
    """The keys of `_runs` that are the whole of a compound's name."""
    parts = [
        without_salt(part.strip())
        for ingredient in ingredients(_BRACKETS.sub("", name.partition("::")[0]))
        for part in _BETWEEN_NAMES.split(ingredient)
    ]
    keys = {"".join(_words(part)) for part in (*parts, *_CODE.findall(name))}
    keys = {_GENERIC_NAMES.get(key, key) for key in keys}
    keys |= set(filter(_GENERIC.fullmatch, _words(name))) | (_runs(name) & OTHER_NAMES.keys())
    return frozenset(key for key in keys if len(key) >= _SHORTEST and not key.isdigit())
