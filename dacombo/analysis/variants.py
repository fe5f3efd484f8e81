"""Which words are forms of one word, learnt from the words themselves, in any language.

Two words with a common stem are variants if other stems also take both of their endings, as
"delay", "book" and "wait" all take "" and "ed" (after Goldsmith's signatures).
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

_SHORTEST_STEM, _LONGEST_ENDING = 3, 3
# A shorter stem is shared by chance too often, as by "car" and "card", so its last letter must be
# the same in the other stems, of which there must be more.
_LONG_STEM = 5
_LEAST_STEMS, _LEAST_SHORT_STEMS = 4, 6
_COMMON_SHARE = 0.25  # of the commonest pair's stems
_MOST_ENDINGS = 12  # of one stem, which bounds the time


def heads(words: Sequence[str], prefixes: Sequence[str] = ()) -> list[int]:
    """For each word, the place of its first variant. The commonest should come first."""
    bare = _without_prefixes(words, prefixes)
    pairs = list(_pairs(list(dict.fromkeys(bare))))
    support = Counter((first, second) for _, first, second in pairs)
    short_support = Counter((stem[-1], first, second) for stem, first, second in pairs)
    common = max(_COMMON_SHARE * max(support.values(), default=0), _LEAST_STEMS)

    related = defaultdict(list)
    for stem, first, second in pairs:
        if len(stem) >= _LONG_STEM:
            are_variants = support[first, second] >= _LEAST_STEMS
        else:
            are_variants = short_support[stem[-1], first, second] >= _LEAST_SHORT_STEMS
            are_variants &= len(stem) > _SHORTEST_STEM or support[first, second] >= common
        if are_variants:
            related[stem + first].append(stem + second)
            related[stem + second].append(stem + first)

    # Only a head draws words to itself, so that no chain of near misses joins unlike words.
    head_of: dict[str, int] = {}
    for place, word in enumerate(bare):
        if word not in head_of:
            for variant in (word, *related[word]):
                head_of.setdefault(variant, place)
    return [head_of[word] for word in bare]


def _pairs(words: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Each two words' longest common stem, and their endings in order."""
    endings = defaultdict(list)
    for word in filter(lambda word: not word[-1].isdigit(), words):
        for cut in range(max(len(word) - _LONGEST_ENDING, _SHORTEST_STEM), len(word) + 1):
            endings[word[:cut]].append(word[cut:])
    for stem, own in endings.items():
        if len(own) > 1:
            for first, second in combinations(sorted(own[:_MOST_ENDINGS]), 2):
                if first[:1] != second[:1]:
                    yield stem, first, second


def _without_prefixes(words: Sequence[str], prefixes: Sequence[str]) -> list[str]:
    """A prefix goes only if the rest is a word too."""
    known, bare = set(words), list(words)
    for prefix in sorted(prefixes, key=len):
        for at, word in enumerate(words):
            rest = word.removeprefix(prefix)
            if rest != word and len(rest) >= _SHORTEST_STEM and rest in known:
                bare[at] = rest
    return bare
