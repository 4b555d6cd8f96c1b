"""The four methods, each as sign, find and apply. No Dask, no files."""
