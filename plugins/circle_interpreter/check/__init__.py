"""`--check`: runs the model before and after the passes, and compares the results."""
