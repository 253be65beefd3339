"""What bones' names hint at. Names may be noise, or wrong, so they only ever tip a balance."""

import re
from collections.abc import Sequence
from functools import lru_cache
from unicodedata import normalize

import numpy as np

from ...math.vectors import Array

# Each is searched for in a name's lower-case words, with a space on either side of every word.
_PATTERNS = {
    "control": r" (ik|mch|ctl)[^a-z]|control|ctrl|pole|target",
    "helper": r"twist|roll|share|bend|correct|tweak|helper| (end|nub) |捩|先",
    "accessory": r"hair|tail|skirt|dress|cape|cloak|coat|scarf|sleeve| wing|weapon|髪|裾|袖|翼|羽|スカート",
    "digit": r"finger|thumb|index|middle|pinky| ring |指",
    "arm": r"arm |hand |shoulder|elbow|腕",
    "leg": r"leg |thigh|foot |knee|足",
    "thigh": r"thigh|femur|up(per)? ?leg|leg ?up|足 ",
    "shin": r"shin|calf|knee|tibia|lo(w|wer)? ?leg|leg ?low|ひざ|膝",
    "foot": r"foot|ankle|足首",
    "toe": r"toe| ball |つま先",
    "upper_arm": r"up(per)? ?arm|arm ?up|humerus|腕 ",
    "forearm": r"fore ?arm|lo(w|wer)? ?arm|arm ?low|elbow|radius|ひじ|肘",
    "hand": r"hand |wrist|手首",
    "head": r" head |頭 ",
    "left": r" (l|left) |左",
    "right": r" (r|right) |右",
}
_WORD_BREAK = re.compile(r"(?<=[^A-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W\d_]+")


@lru_cache(maxsize=16)
def hints(names: Sequence[str]) -> dict[str, Array]:
    """Return for each kind of bone, as in `_PATTERNS`, which of the names suggest it."""
    # What comes before a colon or a bar is a namespace, which all bones share.
    bare = (re.split("[:|]", normalize("NFKC", name))[-1] for name in names)
    words = [f" {_WORD_BREAK.sub(' ', name).casefold()} " for name in bare]
    searches = {kind: re.compile(pattern).search for kind, pattern in _PATTERNS.items()}
    return {kind: np.array([bool(search(each)) for each in words]) for kind, search in searches.items()}
