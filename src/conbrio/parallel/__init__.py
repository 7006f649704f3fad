"""Work shared among processes that have no memory in common."""
