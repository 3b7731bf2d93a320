"""Every public estimator and command, on inputs of every shape, at three sizes."""
