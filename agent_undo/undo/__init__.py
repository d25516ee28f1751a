"""Plans that reverse changes, and the transaction that writes them."""
