"""Many runs from one command, and the tables of their scores."""
