"""How counts, shares and times are put into words."""


def number(count: int, noun: str = "") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}" if noun else f"{count:,}"


def percent(share: float) -> str:
    """A share from 0 to 1 as a percentage, which is never rounded to 0% or to 100%."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}".replace(".0%", "%")


def documents_among(count: int, total: int) -> str:
    return f"{number(count, 'document')} ({percent(count / max(total, 1))})"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
