"""One call to ProfilerService through grpcio.  usage (with XProf's interpreter): profiler_client.py PORT METHOD SECONDS

The packed request comes on stdin. The status goes to stdout as a line, and then the packed reply or the message.
"""

import sys

import grpc


def main(port: str, method: str, timeout_s: str) -> None:
    with grpc.insecure_channel(f"127.0.0.1:{port}", options=[("grpc.enable_http_proxy", 0)]) as channel:
        call = channel.unary_unary(f"/tensorflow.ProfilerService/{method}")
        try:
            answer = b"OK\n" + call(sys.stdin.buffer.read(), timeout=float(timeout_s))
        except grpc.RpcError as error:
            answer = f"{error.code().name}\n{error.details()}".encode()
    sys.stdout.buffer.write(answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
