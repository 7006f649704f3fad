"""What every estimator shares: options, fitting, progress, checkpoints, interruption and saving."""
