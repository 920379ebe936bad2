"""Two paddles and a ball, as numbers or as pixels."""
