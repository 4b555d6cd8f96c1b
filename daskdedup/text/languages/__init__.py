"""The tokenizer of each language, and how a language code or label leads to one."""
