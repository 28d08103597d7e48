"""Real XProf's web server, on loopback.  usage (with XProf's interpreter): xprof_loopback.py LOGDIR PORT

The `xprof` command has no flag for its address, and it also opens a gRPC worker on every interface. This starts the
same application without that worker. Only a request that names several hosts needs it, and tests/peers/fresh.py
does without.
"""

import importlib
import sys


def main(logdir: str, port: int) -> None:
    server = importlib.import_module("xprof.server")
    context = server.TBContext(logdir, server.DataProvider(logdir), server.TBContext.Flags(False))
    server.run_server(server.ProfilePluginLoader().load(context), "127.0.0.1", port)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
