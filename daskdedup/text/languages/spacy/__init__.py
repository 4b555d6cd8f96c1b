"""spaCy's ways to find words and sentences, which datatrove uses for most languages."""
