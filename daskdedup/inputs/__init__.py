"""What a row is: where rows come from, and how their columns become texts and other values."""
