"""What lasts of training: folders, checkpoints, logs and exports."""
