"""The one loop: rollout, advantages, loss and update."""
