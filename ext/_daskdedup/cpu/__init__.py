"""Inner loops for each instruction set, and the choice among them."""
