"""What a game's author uses. It imports nothing from the rest of Ocean."""
