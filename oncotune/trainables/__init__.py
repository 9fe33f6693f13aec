"""Systems, and the runner and Tune trainable that train them."""
