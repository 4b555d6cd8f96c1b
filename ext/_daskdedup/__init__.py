"""The compiled kernels of daskdedup. Their sources are in ext/."""
