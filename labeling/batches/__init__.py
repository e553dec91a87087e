"""Each imported file as a batch: how accurate it came, what is new in it, and its release."""
