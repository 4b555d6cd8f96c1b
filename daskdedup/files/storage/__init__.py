"""Paths and bytes on any file system: what a URL names, and how a file is fetched."""
