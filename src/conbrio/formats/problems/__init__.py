"""Files of optimisation problems, and of their solutions."""
