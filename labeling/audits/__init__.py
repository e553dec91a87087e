"""From freezing the model's labels, through the blind draws, to the certificate."""
