"""Reading and editing JSON in place."""
