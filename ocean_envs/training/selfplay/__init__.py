"""Several players in a world: their seats, central critics and the league."""
