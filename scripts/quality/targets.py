"""Runs checks that each yield whether a target is met, and the figures that say so."""


def exit_status(checks, arguments):
    """Print each check's docstring and results. Give 1 if any target is missed."""
    all_met = True
    for check in checks:
        print(check.__doc__, flush=True)
        for met, figures in check(arguments):
            print(f"  {'met' if met else 'MISSED':8}{figures}", flush=True)
            all_met &= met
    return 0 if all_met else 1
