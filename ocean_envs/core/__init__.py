"""What every game stands on: the batch, arguments, snapshots and scenes."""
