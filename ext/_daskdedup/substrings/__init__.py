"""Finding and cutting repeated passages. `daskdedup.methods.substrings` explains the terms."""
