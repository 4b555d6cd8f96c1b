"""What the methods that cut text know of its structure: kinds of lines, blocks and breaks."""
