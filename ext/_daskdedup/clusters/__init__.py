"""From equal keys to pairs, and from pairs to survivors."""
