"""Everything that touches files: reading, writing, exporting, finding them, and git."""
