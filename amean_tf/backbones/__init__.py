"""What --backbone names: how images become rows, and the network that is trained on them."""
