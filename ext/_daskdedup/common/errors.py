"""The errors that kernels raise for a caller that may know more about their cause."""


class OtherTextError(ValueError):
    """A verdict does not fit the text that it is applied to."""
