"""All the wording: the page, the table in a terminal, and progress bars. It gets plain data."""
