"""The configuration of each method, and the one place that builds it from what users pass."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import Field, dataclass, field, fields, is_dataclass, replace
from functools import wraps
from inspect import signature
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar, cast

from daskdedup.errors import OptionError, OptionTypeError, did_you_mean

DATATROVE_VERSION = "0.10.1"

# Signatures cost 8 bytes a hash for each document. The largest published set-ups use 9,000 hashes.
MAX_HASHES = 65_536

C = TypeVar("C", bound="Config")
P = ParamSpec("P")
T = TypeVar("T")


def _option(default: Any, help: str, **limits: Any) -> Any:
    """A field with its help text, and either `choices` or a `least` and a `most` value."""
    return field(default=default, metadata={"help": help, **limits})


@dataclass(frozen=True)
class Config:
    """Checks its fields when it is made, and converts nested dicts and datatrove's configs."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            object.__setattr__(self, spec.name, _checked(spec, getattr(self, spec.name)))


def _checked(spec: Field[Any], value: Any) -> Any:
    kind, limits = cast(type, spec.type), spec.metadata
    if issubclass(kind, Config):
        return resolve(kind, value)
    if kind is int and isinstance(value, Integral) and not isinstance(value, bool):
        value = int(value)
    if type(value) is not kind:
        raise OptionTypeError(f"{spec.name} must be of type {kind.__name__}, not {value!r}.")
    if "choices" in limits:
        if value not in limits["choices"]:
            choices = " or ".join(map(repr, limits["choices"]))
            raise OptionError(f"{spec.name} must be {choices}, not {value!r}.")
    elif kind is int:
        least, most = limits.get("least", -(2**31)), limits.get("most", 2**31 - 1)
        if not least <= value <= most:
            bound = f"at least {least}" if value < least else f"at most {most:,}"
            raise OptionError(f"{spec.name} must be {bound}, not {value}.")
    return value


def resolve(kind: type[C], config: Any = None, /, **keywords: Any) -> C:
    """Build a `kind` from ours, datatrove's, a dict or None, then override it with `keywords`.

    The fields of nested configs count as keywords, in a dict too.
    """
    if config is None or isinstance(config, Mapping):
        config = _override(kind(), config or {})
    elif not isinstance(config, kind):
        names = [spec.name for spec in fields(kind)]
        if isinstance(config, type) or not all(hasattr(config, name) for name in names):
            raise OptionTypeError(f"Expected a {kind.__name__}, a dict or None, not {config!r}.")
        config = kind(**{name: getattr(config, name) for name in names})
    return cast(C, _override(config, keywords))


def _override(config: C, keywords: Mapping[str, Any]) -> C:
    _reject_misspelt(keywords, type(config))
    config = replace(
        config, **{key: keywords[key] for key in vars(config).keys() & keywords.keys()}
    )
    nested = {
        name: replace(part, **{key: keywords[key] for key in vars(part).keys() & keywords.keys()})
        for name, part in vars(config).items()
        if isinstance(part, Config)
    }
    return replace(config, **nested)


def options(kind: type[Config]) -> Iterator[Field[Any]]:
    """The plain fields of `kind` and of the configs nested in it."""
    for spec in fields(kind):
        yield from options(cast(type[Config], spec.type)) if is_dataclass(spec.type) else [spec]


@dataclass(frozen=True)
class HashConfig(Config):
    """The function that hashes shingles and sentence windows, and its width."""

    precision: int = _option(64, "Bits in a hash.", choices=(32, 64))
    hash_fc: str = _option("xxhash", "Hash function.", choices=("xxhash", "sha1"))


@dataclass(frozen=True)
class TextNormConfig(Config):
    """What is done to a text before it is compared."""

    lowercase: bool = _option(True, "Compare in lower case.")
    norm_whitespace: bool = _option(True, "Treat any run of whitespace as one space.")
    remove_punctuation: bool = _option(True, "Treat punctuation as a space.")
    norm_unicode_diacritics: bool = _option(True, "Ignore accents and other marks.")
    norm_numbers: bool = _option(True, "Treat every number as 0.")
    norm_weekdays: bool = _option(False, "Treat all English weekdays as one word.")
    norm_monthnames: bool = _option(False, "Treat all English months as one word.")


@dataclass(frozen=True)
class MinhashConfig(Config):
    """datatrove's MinhashConfig, with the same fields and defaults."""

    n_grams: int = _option(5, "Words in a shingle.", least=1)
    num_buckets: int = _option(14, "Buckets. More find less similar documents.", least=1)
    hashes_per_bucket: int = _option(8, "Hashes in a bucket. More ask for closer copies.", least=1)
    seed: int = _option(1, "Seed of the permutations.", least=0, most=2**32 - 1)
    norm_config: TextNormConfig = field(default_factory=TextNormConfig)
    hash_config: HashConfig = field(default_factory=HashConfig)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (hashes := self.num_buckets * self.hashes_per_bucket) > MAX_HASHES:
            raise OptionError(
                f"num_buckets times hashes_per_bucket must be at most {MAX_HASHES:,}, "
                f"not {hashes:,}."
            )


def minhash_config(
    config: Any = None, /, *, threshold: float | None = None, **keywords: Any
) -> MinhashConfig:
    """`resolve` for MinHash, where `threshold` may choose the buckets and their hashes."""
    if isinstance(config, Mapping):
        keywords, config = {**config, **keywords}, None
        default = keywords.pop("threshold", None)
        threshold = default if threshold is None else threshold
    resolved = resolve(MinhashConfig, config, **keywords)
    if threshold is None:
        return resolved
    for name in ("num_buckets", "hashes_per_bucket"):
        if name in keywords or getattr(resolved, name) != getattr(MinhashConfig, name):
            raise OptionError(f"threshold chooses {name}. Give only one of the two.")
    buckets, hashes = _bands_for(threshold)
    return replace(resolved, num_buckets=buckets, hashes_per_bucket=hashes)


def _bands_for(threshold: float, budget: int = 128, steps: int = 400) -> tuple[int, int]:
    """The buckets and hashes whose chance of a match is nearest to a step at `threshold`."""
    if isinstance(threshold, bool) or not isinstance(threshold, Real):
        raise OptionTypeError(f"threshold must be a number, not {threshold!r}.")
    if not 0 < threshold < 1:
        raise OptionError(
            f"threshold must lie between 0 and 1, both excluded, not {threshold}. "
            "For identical documents, use the exact method."
        )
    similarities = [(step + 0.5) / steps for step in range(steps)]

    def error(bands: tuple[int, int]) -> float:
        return sum(abs(match_chance(s, *bands) - (s > threshold)) for s in similarities)

    candidates = [(b, h) for b in range(1, budget + 1) for h in range(1, budget // b + 1)]
    return min(candidates, key=error)


def match_chance(similarity: float, num_buckets: int, hashes_per_bucket: int) -> float:
    """The chance that two documents of this Jaccard similarity share a bucket."""
    return 1 - (1 - similarity**hashes_per_bucket) ** num_buckets


@dataclass(frozen=True)
class SentDedupConfig(Config):
    """datatrove's SentDedupConfig, with the same fields and defaults."""

    n_sentences: int = _option(3, "Sentences in a window.", least=1)
    split_sentences: bool = _option(True, "Split into sentences, rather than lines.")
    only_dedup_in_index: bool = _option(True, "Steers the drop-in steps for datatrove alone.")
    min_doc_words: int = _option(50, "Drop an edited document with fewer words.")
    min_num_sentences: int = _option(3, "Drop an edited document with fewer sentences.")
    min_words_to_remove_span: int = _option(
        0, "Keep the first sentence of a removed run if it has fewer words."
    )
    norm_config: TextNormConfig = field(default_factory=TextNormConfig)
    hash_config: HashConfig = field(default_factory=HashConfig)


@dataclass(frozen=True)
class LineDedupConfig(Config):
    """The options of Data-Juicer's DocumentLineDeduplicator, with the same defaults."""

    frequency_threshold: int = _option(6, "Remove lines found in more documents.", least=0)
    lowercase: bool = _option(False, "Compare in lower case.")
    ignore_special_character: bool = _option(False, "Ignore whitespace, digits and punctuation.")
    min_line_length: int = _option(2, "Spare lines with fewer characters.", least=0)
    skip_brackets: bool = _option(True, "Spare lines made only of {}[]();.")
    skip_markdown_headers: bool = _option(True, "Spare lines that start with #.")
    skip_latex_env: bool = _option(True, r"Spare lines that start with \begin{ or \end{.")
    skip_html_tags: bool = _option(True, "Spare lines that are one HTML tag.")
    drop_empty: bool = _option(False, "Drop the documents that are left empty.")


def keywords(
    kind: type[Config] | None = None, *more: str
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Answer a keyword that is no parameter and no field of `kind` with the nearest one that is."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        own = signature(function).parameters.keys() - {"self", "fields"} | set(more)

        @wraps(function)
        def checked(*args: P.args, **kwargs: P.kwargs) -> T:
            _reject_misspelt(kwargs, kind, own)
            return function(*args, **kwargs)

        return checked

    return decorate


def _reject_misspelt(
    keywords: Iterable[str], kind: type[Config] | None, own: Iterable[str] = ()
) -> None:
    """Refuse a keyword that is no field of `kind`, and suggest among the caller's `own` too."""
    known = set(own)
    if kind:
        known |= {spec.name for spec in (*fields(kind), *options(kind))}
    for name in keywords:
        if name not in known:
            hint = did_you_mean(str(name), known) or f" The options: {', '.join(sorted(known))}."
            raise OptionTypeError(f"There is no option {name!r}.{hint}")
