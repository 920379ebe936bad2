"""Many snakes on one grid."""
