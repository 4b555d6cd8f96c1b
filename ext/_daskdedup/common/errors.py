"""What a kernel raises, where its caller may know more of the cause."""


class OtherTextError(ValueError):
    """A verdict does not fit the text that it is applied to."""
