"""Reading CSV in place."""
