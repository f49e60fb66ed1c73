# A tower for each input by its type. Two texts, or the sides of a drawn pair, share one.
towers: {}
