"""The conbrio command."""
