"""Each method in memory on one thread, beside the peer whose answers it must give."""

from dataclasses import dataclass
from importlib.metadata import version

from benchmarks import peers
from benchmarks.harness import WARM_UP, fresh, fresh_median, load_texts, timed


@dataclass(frozen=True)
class Comparison:
    """Microseconds a document, and the least ratio that counts as a success."""

    measure: str
    ours: float
    peer: str
    theirs: float
    target: float | None = None

    @property
    def ratio(self):
        return self.theirs / self.ours


def signatures(hash_fc):
    import daskdedup
    from support import reference

    def ours(texts):
        return daskdedup.minhash_signatures(texts, hash_fc=hash_fc, threads=1)

    return ours, list, lambda texts: reference.signatures(texts, hash_fc=hash_fc)


def default_signatures():
    """The keys of the default `minhash`. No peer gives the same keys."""
    from daskdedup.methods.core.documents import Documents
    from daskdedup.methods.minhash import MinHash
    from daskdedup.text.arrow import as_texts

    method = MinHash.of().algorithm

    def ours(texts):
        return [method.sign(Documents.of(as_texts(chunk))) for chunk in texts.chunks]

    return ours, None, None


def sentences():
    import daskdedup
    from support.sentence_reference import sentence_dedup

    def plain(result):
        pairs = zip(result.text.to_pylist(), result.keep.to_pylist(), strict=True)
        return [text if keep else None for text, keep in pairs]

    return lambda texts: daskdedup.sentence_dedup(texts, threads=1), plain, sentence_dedup


def lines():
    import daskdedup
    from support.lines_twin import line_dedup

    def plain(result):
        return result.text.to_pylist()

    return lambda texts: daskdedup.line_dedup(texts, threads=1), plain, line_dedup


def exact():
    import pandas as pd

    import daskdedup

    def theirs(texts):
        return ~pd.Series(pd.arrays.ArrowExtensionArray(texts)).duplicated()

    return (
        lambda texts: daskdedup.exact_dedup(texts, threads=1),
        lambda keep: keep.to_pylist(),
        theirs,
    )


def time_ours(corpus, method, *arguments):
    import pyarrow as pa
    import pyarrow.parquet as pq

    ours, _, _ = method(*arguments)
    ours(pa.chunked_array([WARM_UP]))
    texts = pq.read_table(corpus, columns=["text"])["text"].drop_null()
    return timed(ours, texts)[0] / len(texts) * 1e6


def time_peer(corpus, sample, method, *arguments):
    """Time about `sample` documents, scale that by bytes to all, and compare the answers."""
    import pyarrow as pa

    ours, plain, theirs = method(*arguments)
    convert = pa.array if method is exact else list  # what each peer takes
    theirs(convert(WARM_UP))
    whole = load_texts(corpus)
    texts = load_texts(corpus, max(len(whole) // sample, 1)) if sample else whole
    seconds, expected = timed(theirs, texts if method is exact else texts.to_pylist())
    if plain(ours(texts)) != list(expected):
        raise SystemExit(f"{method.__name__}{arguments}: the results differ from the peer's.")
    return seconds * whole.nbytes / texts.nbytes / len(whole) * 1e6


def compare(corpus, sample, peers_python):
    datatrove = f"datatrove {version('datatrove')}"

    def against(measure, peer, target, sample, *method):
        theirs = (fresh if sample else fresh_median)(time_peer, corpus, sample, *method)
        return Comparison(measure, fresh_median(time_ours, corpus, *method), peer, theirs, target)

    same = against("datatrove's signatures, xxhash", datatrove, 196, sample, signatures, "xxhash")
    default = "Default signatures", fresh_median(time_ours, corpus, default_signatures)
    yield Comparison(*default, datatrove, same.theirs, target=700)
    for name in peers.PEERS:
        yield Comparison(*default, *fresh(peers.measure, name, corpus, python=peers_python), 1)
    yield same
    yield against("datatrove's signatures, sha1", datatrove, 152, sample, signatures, "sha1")
    yield against("`sentence_dedup`", datatrove, 100, sample, sentences)
    yield against("`line_dedup`", "plain Python", 15, None, lines)
    yield against("`exact_dedup`", f"pandas {version('pandas')}", 1 / 1.5, None, exact)
