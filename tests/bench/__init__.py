"""Times Contrail beside XProf and xprof-rs. Run it with `python -m tests.bench --help`."""
