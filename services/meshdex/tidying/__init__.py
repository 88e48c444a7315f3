"""From groups of duplicates to a clean folder: the plan, its moves, and undoing them."""
