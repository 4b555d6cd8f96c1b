"""The compiled kernels of daskdedup. A kernel is a .pyx file, with its types in a .pyi file."""
