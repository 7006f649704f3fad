"""What every long fit shares: progress, checkpoints, interruption and saving."""
