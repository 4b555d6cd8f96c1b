"""Puts all the files of a job in place together. Start reading at `transaction`."""
