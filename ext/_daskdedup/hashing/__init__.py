"""Digests of texts, and datatrove's hashes and signatures."""
