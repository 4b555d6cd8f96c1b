"""The option that chooses the rules of normalisation."""

from dataclasses import dataclass
from typing import Any

from daskdedup.config import TextNormConfig
from daskdedup.options import Options, option
from daskdedup.text.normalize import Normalizer

# The steps that a method takes by default, and what a preset for datatrove changes.
DEFAULT_STEPS = TextNormConfig(norm_numbers=False, norm_unicode_diacritics=False)
AS_DATATROVE = {"norm_rules": "datatrove", "norm_numbers": True}


@dataclass(frozen=True, kw_only=True)
class Normalizing(Options):
    """The option that chooses the rules. A method's `TextNormConfig` has the steps."""

    norm_rules: str = option(
        "unicode",
        "unicode applies NFKC, and keeps marks and mathematical signs. datatrove drops them.",
        choices=("unicode", "datatrove"),
        changes_keys=True,
        section="Normalisation",
    )

    def normalizer(self, config: TextNormConfig) -> Normalizer:
        return Normalizer(config, as_datatrove=self.norm_rules == "datatrove")

    @staticmethod
    def derive(values: dict[str, Any]) -> dict[str, Any]:
        """A method's options with what they imply: datatrove's rules drop marks by default."""
        drops_marks = values.get("norm_rules") == "datatrove"
        return {"norm_unicode_diacritics": True} | values if drops_marks else values
