"""The HTML report: `evidence` gathers examples during a run, and `page` renders them."""
