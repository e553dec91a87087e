"""What people hand back, and how it becomes a sentence's labels."""
