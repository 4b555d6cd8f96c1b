"""Removes near-duplicate documents. Each bucket has one key for a document: a band of hashes.

With `verify`, the keys only propose pairs, which `checked` judges by their true similarity.
Without it they decide, and matches chain as they do in datatrove (`clustering`).
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daskdedup.config import MinhashConfig, TextNormConfig
from daskdedup.errors import OptionError
from daskdedup.methods import checked, clustering, signatures, sketches
from daskdedup.methods.bands import bands_for_recall, bands_for_step, match_chance, midpoint
from daskdedup.methods.base import Summary, preset_option
from daskdedup.methods.documents import Documents, Mask, Rows, digest_rows
from daskdedup.methods.examples import Example
from daskdedup.methods.hashing import hash_windows
from daskdedup.methods.lists import Lists
from daskdedup.methods.plans import Allocate, Clustered
from daskdedup.methods.references import INDEXED
from daskdedup.methods.sketches import Ragged
from daskdedup.methods.survivors import KeepsOne
from daskdedup.methods.tokenizing import Tokenizing
from daskdedup.options import build, option
from daskdedup.text import normalize
from daskdedup.text.words import hash_pieces, hash_words
from daskdedup.wording import documents_among, number

THRESHOLD = 0.7
BANDS = "num_buckets", "hashes_per_bucket"
SHORT_SHARE = 0.1

PRESETS = {
    "datatrove": {
        "verify": False,
        "signature": "datatrove",
        "norm_numbers": True,
        "ambiguous_codes": "refuse",
    },
    "code": {
        "words": "symbols",
        "lowercase": False,
        "remove_punctuation": False,
        "norm_unicode_diacritics": False,
    },
}


@dataclass(frozen=True, kw_only=True)
class MinHash(Tokenizing, KeepsOne, Clustered):
    """Remove near-duplicate documents.

    A document goes only if one that stays is at least `threshold` similar to it. `mark` adds
    `minhash_keep`, `minhash_cluster_id`, `minhash_cluster_size` and `minhash_similarity`.
    """

    name: ClassVar = "minhash"
    purpose: ClassVar = "near-duplicate documents"
    presets: ClassVar = PRESETS
    count_labels: ClassVar = KeepsOne.count_labels | {
        "too_short": "documents too short for a shingle"
    }
    index_file: ClassVar = "bucket_{bucket:03d}/{name}.minhash.index"
    datatrove_index_file: ClassVar = r"bucket_(?P<bucket>\d+)/.*\.minhash\.index"

    preset: str | None = preset_option(
        PRESETS, "datatrove: its decisions, bit for bit. code: case, digits and symbols all count."
    )
    threshold: float | None = option(
        THRESHOLD,
        "The least Jaccard similarity for a removal. It chooses the buckets and their hashes. If "
        "only those are given, it is their midpoint.",
        above=0,
        most=1,
    )
    verify: bool = option(
        True,
        "Check the true similarity of each match. If not, matches chain, as in datatrove.",
        changes_keys=True,
    )
    words: str = option(
        "spaces",
        "Where words end: at spaces, with short clusters for scripts without any; also around "
        "symbols; or by a language's tokenizer, which naming a language implies.",
        choices=("spaces", "symbols", "language"),
        changes_keys=True,
    )
    signature: str = option(
        "fast",
        "Ours, or datatrove's, which naming hash_fc or precision implies.",
        choices=("fast", "datatrove"),
        changes_keys=True,
    )
    config: MinhashConfig = MinhashConfig(
        5, *bands_for_recall(THRESHOLD), norm_config=TextNormConfig(norm_numbers=False)
    )

    @classmethod
    def derive(cls, values: dict[str, Any], named: Collection[str]) -> dict[str, Any]:
        if values.keys() & {"hash_fc", "precision"}:
            values.setdefault("signature", "datatrove")
        given = build(cls, values)
        if given.names_language or given.signature == "datatrove":
            values.setdefault("words", "language")
        threshold = values.get("threshold")
        bands = {name: values[name] for name in BANDS if name in values}
        if given.verify:
            chosen = dict(zip(BANDS, bands_for_recall(threshold or THRESHOLD), strict=True)) | bands
            threshold = threshold or (midpoint(**chosen) if bands else THRESHOLD)
        elif threshold is None:
            chosen = {name: getattr(MinhashConfig, name) for name in BANDS} | bands
        elif bands:
            raise OptionError(f"threshold chooses {min(bands)}. Give only one of the two.")
        else:
            chosen = dict(zip(BANDS, bands_for_step(threshold), strict=True))
        return values | chosen | {"threshold": threshold}

    def check(self) -> None:
        super().check()
        if self.words != "language" and (self.names_language or self.signature == "datatrove"):
            raise OptionError(
                f"words={self.words!r} uses no tokenizer, but a language and datatrove's signature "
                "need one. Give one or the other."
            )

    def shorthands(self) -> dict[str, Any]:
        return super().shorthands() | ({"threshold": self.threshold} if self.threshold else {})

    @property
    def needs_tokenizer(self) -> bool:
        return self.words == "language"

    # Keys

    @property
    def buckets(self) -> int:
        """With `verify`, the last one is keyed by the whole text, so that copies always meet."""
        return self.config.num_buckets + self.verify

    @property
    def hash_words(self) -> int:
        return self.config.hashes_per_bucket if self._whole_bands else 1

    @property
    def hash_bits(self) -> int:
        return self.config.hash_config.precision if self._whole_bands else 64

    @property
    def _whole_bands(self) -> bool:
        """The order of datatrove's pairs is that of its bands. Other keys are hashes of bands."""
        return self.signature == "datatrove" and not self.verify

    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        keys = np.empty((self.buckets, len(documents), self.key_words + 1), np.uint64)
        signed = self._write_hashes(documents, keys[:, :, : self.hash_words], threads)
        if documents.groups is not None:
            keys[:, :, self.hash_words] = documents.groups
        keys[:, :, -1] = documents.numbers
        return keys if signed.all() else keys.compress(signed, axis=1)

    def signatures(self, documents: Documents, threads: int = 1) -> tuple[Rows, Mask]:
        """A row of hashes for each document, and whether it has a shingle to give them meaning."""
        bands = np.empty((len(documents), self.buckets, self.hash_words), np.uint64)
        signed = self._write_hashes(documents, bands.swapaxes(0, 1), threads)
        return bands.reshape(len(documents), self.buckets * self.hash_words), signed

    def count_keys(self, documents: Documents, keys: Rows) -> Counter[str]:
        short = int((keys[-1, :, 0] & np.uint64(1)).sum()) if self.verify else 0
        return Counter(too_short=int(documents.present.sum()) - keys.shape[1] + short)

    def _write_hashes(self, documents: Documents, hashes: Rows, threads: int) -> Mask:
        """Fill `hashes[bucket, document]`, and mark the documents that are compared."""
        config, signed = self.config, documents.present.copy()
        shape = config.num_buckets, config.hashes_per_bucket

        def write(part: Documents) -> None:
            rows, shingles = documents.numbers.searchsorted(part.numbers), self.shingles(part)
            if self.verify:  # the lowest bit tells `count_keys` of a text without a shingle
                digests = part.digests()[:, 0] & ~np.uint64(1)
                hashes[-1, rows, 0] = digests | (shingles.sizes == 0)
                shingles = checked.with_short_texts(shingles, part)
            if self.signature == "fast":
                bands = sketches.band_keys(*shingles, *shape, config.seed)[:, :, np.newaxis]
            else:
                bands = signatures.bands(*shingles, config)
                if not self._whole_bands:
                    flat = bands.reshape(-1, config.hashes_per_bucket)
                    bands = digest_rows(flat, np.arange(len(flat) + 1)).reshape(-1, shape[0], 2)[
                        :, :, :1
                    ]
            hashes[: config.num_buckets, rows] = bands.swapaxes(0, 1)
            signed[rows] &= shingles.sizes > 0

        documents.map(write, threads)
        return signed

    def shingles(self, documents: Documents) -> Ragged:
        """The hashed shingles of documents of one language."""
        config = self.config
        if self.words != "language":
            hashes = hash_words(documents.texts, config.norm_config, self.words == "symbols")
            return Ragged(*sketches.shingle(*hashes, config.n_grams))
        texts = normalize.simplify(documents.texts, config.norm_config)
        words = self.tokenizer(documents).words(texts)
        if self.signature == "fast":
            return Ragged(*sketches.shingle(*hash_pieces(words), config.n_grams))
        return Ragged(*hash_windows(words, config.n_grams, config.hash_config))

    # Pairs, their check, and the decision

    def find(self, keys: Rows, known: Rows | None = None) -> Rows:
        pair = checked.pair_with_firsts if self.verify else clustering.neighbours
        return pair(keys, self.key_words, known, self.references_only)

    def find_frequent(self, keys: Iterable[Rows], known: Rows | None) -> Iterator[Rows]:
        pair = checked.pair_with_first if self.verify else clustering.neighbours_of_one_key
        return pair(keys, self.key_words, known, self.references_only)

    @property
    def checks_matches(self) -> bool:
        return self.verify

    def features(self, documents: Documents, threads: int = 1) -> pa.ChunkedArray:
        return documents.map_rows(lambda part: self._sets(part).to_arrow(), threads)

    def summaries(self, documents: Documents, threads: int = 1) -> pa.ChunkedArray:
        def summarize(part: Documents) -> pa.LargeListArray:
            return Ragged(*sketches.summarize(*self._sets(part))).to_arrow()

        return documents.map_rows(summarize, threads)

    def are_copies(self, proposals: NDArray[np.intp]) -> Mask:
        """Those that share every band, and the key of the whole text as well.

        With a language column, one text may still have two sets of shingles.
        """
        return np.equal(proposals, self.buckets) & (self.language_column is None)

    def passing(self, pairs: Rows, copies: Mask, documents: Rows, features: Lists) -> Rows:
        assert self.threshold
        similarities, order = np.ones(len(pairs)), documents.argsort()
        indexed = pairs[:, 1] >= INDEXED
        for measure, kind in (sketches.jaccard, ~indexed), (sketches.estimate, indexed):
            if len(rows := np.flatnonzero(kind & ~copies)):
                later, earlier = order[documents.searchsorted(pairs[rows, :2].T, sorter=order)]
                similarities[rows] = measure(features[later], features[earlier], self.threshold)
        passed = similarities >= self.threshold
        return checked.matches(pairs[passed], similarities[passed])

    def _sets(self, documents: Documents) -> Ragged:
        shingles = checked.with_short_texts(self.shingles(documents), documents)
        return Ragged(*sketches.distinct(*shingles))

    def decide(self, pairs: Iterable[Rows], allocate: Allocate) -> Iterator[Rows]:
        if self.verify:
            return checked.members(pairs, allocate)
        return clustering.members(pairs, allocate, by_rank=self.keep is not None)

    # The summary and the report

    @property
    def marks(self) -> dict[str, pa.DataType]:
        return super().marks | ({"similarity": pa.float64()} if self.verify else {})

    def notes(self, summary: Summary) -> Iterator[str]:
        yield from super().notes(summary)
        total = summary["documents_in"]
        if (short := summary["too_short"]) >= SHORT_SHARE * max(total, 1):
            yield f"MinHash found {documents_among(short, total)} too short to compare. " + (
                "Those go only as identical copies. A lower n_grams finds more."
                if self.verify
                else "They all stay. The exact method finds copies among such texts."
            )

    def details(self, summary: Summary) -> Iterator[str]:
        if self.verify:
            yield f"Each removed document is at least {self.threshold} similar to one that stays."
        elif self.threshold is not None:
            yield f"Threshold {self.threshold}: {self._bands}."

    @property
    def captions(self) -> dict[str, str]:
        return super().captions | {
            "similarity": "Similarity is that of the whole documents' sets of "
            f"{self.config.n_grams}-word shingles, after normalisation.",
            "chance": f"With {self._bands}",
        }

    def similarity(self, first: Example, second: Example) -> float:
        ours, theirs = (Lists.of(self.features(each.documents)) for each in (first, second))
        return float(sketches.jaccard(ours, theirs)[0])

    @property
    def match_chance(self) -> Callable[[float], float] | None:
        bands = self.config.num_buckets, self.config.hashes_per_bucket
        return None if self.verify else lambda similarity: match_chance(similarity, *bands)

    @property
    def _bands(self) -> str:
        buckets, hashes = self.config.num_buckets, self.config.hashes_per_bucket
        return f"{number(buckets, 'bucket')} of {hashes} hash{'' if hashes == 1 else 'es'}"
