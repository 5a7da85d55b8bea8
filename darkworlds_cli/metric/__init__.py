"""The competition's score, and the decisions that minimise it."""
