"""The tokenizer of each language, and how a language code or label leads to one.

`choice` is the entry point. It turns a label into a code (`labels`), looks that up (`table`), and
loads the tokenizer (`routes`). The other files and folders are tokenizers, or parts of them.
"""
