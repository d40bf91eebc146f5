"""From the command line and conf/ to typed requests: the only home of Hydra."""
