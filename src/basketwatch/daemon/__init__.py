"""`run`: its loop, commits, recovery and worker roles."""
