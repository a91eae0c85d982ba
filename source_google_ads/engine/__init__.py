"""One sync: plan it, run it and judge its errors. It yields rows and checkpoints."""
