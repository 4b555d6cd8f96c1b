"""The Thai tokenizer, and a safe way to import PyThaiNLP, whose data it uses."""
