"""How often the hunted model is wrong: the steps drawn at random, and what they show, theme by theme."""
