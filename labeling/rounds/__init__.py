"""What a worker does between rounds: refit, forecast the work left, and plan the next queue."""
