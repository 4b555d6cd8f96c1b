"""Texts as unit vectors, by an ONNX model. Its packages are imported only when it is loaded."""
