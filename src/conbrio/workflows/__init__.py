"""What joins families and files."""
