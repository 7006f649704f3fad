"""Cooperative learning, for any gradient learner that meets the interface in `trainer`."""
