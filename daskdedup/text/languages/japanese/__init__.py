"""The Japanese tokenizer, and the reader of the Sudachi dictionary that it uses."""
