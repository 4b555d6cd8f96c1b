"""Chinese, cut by a kernel with the dictionary and the model of the installed jieba."""

from importlib.resources import files

import jieba
import numpy as np
import pyarrow as pa
from jieba import finalseg
from pyarrow import csv

from _daskdedup.tokenize.jieba import HAN, STATES, Segmenter
from daskdedup.text.languages.spacy.segmented import SegmentedTokenizer
from daskdedup.text.tokenizer import Pieces


def _dictionary() -> pa.Table:
    with (files(jieba) / jieba.DEFAULT_DICT_NAME).open("rb") as file:
        return csv.read_csv(
            file,
            csv.ReadOptions(column_names=["word", "count", "tag"], use_threads=False),
            csv.ParseOptions(delimiter=" ", quote_char=False),
            csv.ConvertOptions(column_types={"word": pa.large_string()}),
        )


class ChineseTokenizer(SegmentedTokenizer):
    def __init__(self) -> None:
        dictionary, never = _dictionary(), finalseg.MIN_FLOAT
        transitions = [finalseg.trans_P[state] for state in STATES]
        emissions = [finalseg.emit_P[state] for state in STATES]
        self._segmenter = Segmenter(
            dictionary["word"].combine_chunks(),
            dictionary["count"].to_numpy(),
            np.array([finalseg.start_P[state] for state in STATES]),
            np.array([[row.get(state, never) for state in STATES] for row in transitions]),
            np.array([[row.get(char, never) for row in emissions] for char in map(chr, HAN)]),
        )

    def words(self, texts: pa.LargeStringArray) -> Pieces:
        return Pieces(*self._segmenter.split(texts))
