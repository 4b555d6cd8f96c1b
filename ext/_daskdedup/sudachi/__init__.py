"""Japanese words as Sudachi 0.7 gives them, from its dictionary and its settings."""
