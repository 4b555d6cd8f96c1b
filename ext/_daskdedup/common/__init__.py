"""What all kernels share: Arrow strings, growing buffers and UTF-8."""
