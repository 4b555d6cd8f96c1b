"""Options are declared once, as the fields of a frozen dataclass.

Keywords, command options, recipe keys, help texts and summaries all come from those fields, and so
do the settings that an index or a work folder must share with a run.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import MISSING, asdict, dataclass, field, fields, replace
from functools import cache, partial
from numbers import Integral, Real
from os import PathLike
from types import NoneType, UnionType
from typing import Any, NamedTuple, Self, TypeVar, Union, get_args, get_origin, get_type_hints

from daskdedup.errors import OptionError, OptionTypeError, did_you_mean

C = TypeVar("C", bound="Options")
_type_hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)

SECTIONS = "Input", "Output", "Method", "Normalisation", "Language", "Other corpora", "Running"


@dataclass(frozen=True)
class Spec:
    """What an option means, and which values it takes."""

    help: str
    changes_keys: bool = False  # if so, stored keys can be used only with the value that made them
    choices: Collection[Any] = ()
    least: float | None = None
    above: float | None = None
    most: float | None = None
    metavar: str | None = None
    section: str = "Method"  # its heading in `--help`, one of SECTIONS
    common: bool = False  # whether most people need it. If so, `-h` shows its first sentence
    flag: str | None = None  # on the command line, if not its name with dashes
    short: str | None = None
    # For an option that repeats on the command line, and takes one word for each word of its
    # `metavar`: makes the option's value from all those words.
    parse: Callable[[Sequence[Sequence[str]]], Any] | None = None
    repeats: bool = False  # whether it may repeat on the command line, as any tuple option may
    feature: str | None = None  # for an option of a step: what the method must support


def option(default: Any, help: str, **spec: Any) -> Any:
    """Declare an option. `spec` takes the fields of `Spec`."""
    return field(default=default, metadata={Spec: Spec(help, **spec)})


def same_as(kind: "type[Options]", name: str) -> Any:
    """Declare an option with the default and the help of the option `name` of the class `kind`."""
    [found] = (each for each in options_of(kind) if each.name == name)
    return field(default=found.value, metadata={Spec: found.spec})


@dataclass(frozen=True)
class Options:
    """The base class of dataclasses whose fields are options, which it validates when made.

    A field may hold further `Options`.
    """

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if nested := _nested(kind := _types(type(self))[each.name]):
                object.__setattr__(self, each.name, resolve(nested, value))
            elif Spec in each.metadata:
                value = _validated(each.name, kind, each.metadata[Spec], value)
                object.__setattr__(self, each.name, value)


@dataclass(frozen=True)
class Config(Options):
    """Options that users may pass as one object. It remembers which fields its maker named.

    Only those count as given. So `MinhashConfig(n_grams=3)` means the same as `n_grams=3`, and
    does not bring the class's other defaults to a method that has defaults of its own.
    """

    __slots__ = ("_named",)

    def __new__(cls, *values: Any, **keywords: Any) -> Self:
        config = super().__new__(cls)
        positional = [each.name for each in fields(cls)][: len(values)]
        object.__setattr__(config, "_named", (*positional, *keywords))
        return config

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **_given(type(self), self)), ()


class Option(NamedTuple):
    """One declared option, with its name, its type, its value and its description."""

    name: str
    type: Any
    value: Any  # the default, where it is a class's
    spec: Spec

    @property
    def types(self) -> tuple[Any, ...]:
        return _alternatives(self.type)

    @property
    def takes_path(self) -> bool:
        """Whether its type admits a path, at any depth."""
        return PathLike.__name__ in str(self.type)


def options_of(source: Options | type[Options]) -> Iterator[Option]:
    """The options of a class or an instance, and of those nested in it."""
    types = _types(source if isinstance(source, type) else type(source))
    for each in fields(source):
        if isinstance(source, Options):
            value = getattr(source, each.name)
        else:
            value = each.default if each.default_factory is MISSING else each.default_factory()
        if isinstance(value, Options):
            yield from options_of(value)
        elif Spec in each.metadata:
            yield Option(each.name, types[each.name], value, each.metadata[Spec])


def paths_of(source: Options) -> list[Any]:
    return [each.value for each in options_of(source) if each.takes_path]


def names_of(kind: type[Options]) -> frozenset[str]:
    """Every keyword that `resolve` takes for `kind`."""
    return frozenset(_configs_in(kind)).union(each.name for each in options_of(kind))


def as_json(values: Mapping[str, Any]) -> dict[str, Any]:
    """Values of options as JSON data, without those that are not set."""
    return {
        name: asdict(value) if isinstance(value, Options) else _listed(value)
        for name, value in values.items()
        if value not in (None, ())
    }


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


def resolve(kind: type[C], config: Any = None, /, **keywords: Any) -> C:
    """Make the options class `kind` from `config`, and override its values with `keywords`.

    `config` is a config object, ours or datatrove's, a dict or None. The options of nested configs
    can be given by their own names, as keywords or in a dict.
    """
    if isinstance(config, kind) and not keywords:
        return config
    return build(kind, flatten(kind, config) | flatten(kind, keywords))


def flatten(kind: type[Options], config: Any) -> dict[str, Any]:
    """A flat dict of the values that `config` gives to the options of `kind`, nested or not."""
    if config is None:
        return {}
    if isinstance(config, Mapping):
        reject_unknown(config, names_of(kind))
    else:
        config = _given(kind, config)
    nested = _configs_in(kind)
    values: dict[str, Any] = {}
    for name in (name for name in nested if name in config):
        values |= flatten(nested[name], config[name])
    return values | {name: value for name, value in config.items() if name not in nested}


def _given(kind: type[Options], config: Any) -> dict[str, Any]:
    """The fields that the maker of a config object has set.

    Another library's object does not record them, so its fields count unless they are defaults.
    """
    values = {} if isinstance(config, type) else getattr(config, "__dict__", {})
    if not values or not values.keys() <= {each.name for each in fields(kind)}:
        raise OptionTypeError(f"Expected a {kind.__name__}, a dict or None, not {config!r}.")
    changed = (name for name, value in values.items() if value != getattr(kind, name))
    return {name: values[name] for name in getattr(config, "_named", changed)}


def build(kind: type[C], values: Mapping[str, Any], **others: Any) -> C:
    """Make the options class `kind` from the entries of `values` that are its options.

    That includes its nested options. `others` are passed to `kind` as they are.
    """
    defaults = {each.name: each.default for each in fields(kind)}
    return kind(**_arguments(defaults, values), **others)


def _arguments(current: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    arguments = {name: values[name] for name in current.keys() & values.keys()}
    for name, value in current.items():
        if isinstance(value, Options):
            arguments[name] = replace(value, **_arguments(vars(value), values))
    return arguments


def reject_unknown(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            hint = did_you_mean(str(name), known) or f" The options: {', '.join(sorted(known))}."
            raise OptionTypeError(f"There is no option {name!r}.{hint}")


def _nested(annotation: Any) -> type[Options] | None:
    plain = isinstance(annotation, type) and not get_origin(annotation)
    return annotation if plain and issubclass(annotation, Options) else None


def _configs_in(kind: type[Options]) -> dict[str, type[Options]]:
    """The config classes nested in `kind`, by their fields' names, the outer ones first."""
    inner = {name: each for name, hint in _types(kind).items() if (each := _nested(hint))}
    found = {name: each for name, each in inner.items() if issubclass(each, Config)}
    return found | {name: k for each in inner.values() for name, k in _configs_in(each).items()}


def _types(kind: type[Options]) -> dict[str, Any]:
    """The type of each field, even if annotations are strings in the module that declares it."""
    hints = _type_hints(kind)
    return {each.name: hints[each.name] for each in fields(kind)}


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _validated(name: str, annotation: Any, spec: Spec, value: Any) -> Any:
    if annotation is Any:
        return value
    if get_origin(annotation) is tuple:  # an option that repeats takes one value too
        several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
        values = value if several else () if value is None else [value]
        return tuple(_validated(name, get_args(annotation)[0], spec, each) for each in values)
    types = [get_origin(each) or each for each in _alternatives(annotation)]
    if tuple in types and isinstance(value, list | tuple):  # one value, or several of its type
        values = tuple(_validated(name, types[0], spec, each) for each in value)
        return values[0] if len(values) == 1 else values
    if isinstance(value, Real) and not isinstance(value, bool):
        if float in types:
            return _bounded(name, spec, float(value))
        if int in types and isinstance(value, Integral):
            return _chosen(name, spec, _bounded(name, spec, int(value)))
    elif isinstance(value, tuple(types)) and not (isinstance(value, bool) and bool not in types):
        return _chosen(name, spec, value)
    expected = " or ".join(each.__name__ for each in types if each not in (NoneType, tuple))
    expected = {"bool": "True or False", f"str or {PathLike.__name__}": "a path or a URL"}.get(
        expected, f"of type {expected}"
    )
    raise OptionTypeError(f"{name} must be {expected}, not {value!r}.")


def _chosen(name: str, spec: Spec, value: Any) -> Any:
    if spec.choices and value is not None and value not in spec.choices:
        raise OptionError(f"{name} must be {' or '.join(map(repr, spec.choices))}, not {value!r}.")
    return value


def _bounded(name: str, spec: Spec, value: float) -> float:
    whole = isinstance(value, int)
    least = -(2**31) if whole and spec.least is None else spec.least
    most = 2**31 - 1 if whole and spec.most is None else spec.most
    # The comparisons are negated so that NaN fails each of them.
    if spec.above is not None and not value > spec.above:
        raise OptionError(f"{name} must be above {spec.above:,}, not {value}.")
    if least is not None and not value >= least:
        raise OptionError(f"{name} must be at least {least:,}, not {value}.")
    if most is not None and not value <= most:
        raise OptionError(f"{name} must be at most {most:,}, not {value}.")
    return value
