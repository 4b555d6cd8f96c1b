"""Vietnamese, cut by a kernel with the dictionary and the model of the installed pyvi."""

import pickletools
from importlib.resources import files
from itertools import chain

import pyarrow as pa

from _daskdedup.tokenize.pyvi import SHAPES, SPELLINGS, Segmenter
from daskdedup.text.languages import crfsuite
from daskdedup.text.languages.spacy.segmented import SegmentedTokenizer
from daskdedup.text.tokenizer import Pieces


def _model() -> crfsuite.Model:
    """Read pyvi's model without unpickling it, which would import scikit-learn.

    The model's bytes are the longest string in the pickle.
    """
    steps = pickletools.genops((files("pyvi") / "models" / "pyvi3.pkl").read_bytes())
    longest = max((value for _, value, _ in steps if isinstance(value, str)), key=len)
    return crfsuite.Model(longest.encode("latin-1"))


def _phrases() -> list[list[str]]:
    """The words of two or three syllables."""
    lines = (files("pyvi") / "models" / "words.txt").read_bytes().decode().split("\n")
    words = (line.split(" ") for line in lines)
    return [syllables for syllables in words if len(syllables) in (2, 3)]


class VietnameseTokenizer(SegmentedTokenizer):
    def __init__(self) -> None:
        model, phrases = _model(), _phrases()
        syllables = sorted({"\0", *model.endings(SPELLINGS), *chain(*phrases)})
        numbers = {syllable: i for i, syllable in enumerate(syllables, 1)}
        self._segmenter = Segmenter(
            pa.array(syllables, pa.large_string()),
            ([numbers[syllable] for syllable in phrase] for phrase in phrases),
            model.table(SPELLINGS, syllables),
            model.weights(SHAPES),
            model.transitions,
            model.labels.index("I_W"),
        )

    def words(self, texts: pa.LargeStringArray) -> Pieces:
        return Pieces(*self._segmenter.split(texts))
