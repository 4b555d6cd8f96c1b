"""The last pass of a job, and the other tasks that write its files."""
