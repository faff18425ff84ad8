"""Runs a program with the port of a Redis server of its own. Usage: with_redis.py REDIS_SERVER PROGRAM"""

import socket
import subprocess
import sys
import tempfile


def free_port() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def became_ready(server: subprocess.Popen[str]) -> bool:
    """Goes by the server's log, since whatever answers on the port might be some other process."""
    for line in server.stdout:
        print(line, end="", flush=True)
        if "Ready to accept connections" in line:
            return True
    return False


def main(redis_server: str, program: str) -> int:
    for _ in range(5):  # Another process may take the port before the server does.
        port = free_port()
        command = [redis_server, "--bind", "127.0.0.1", "--port", port, "--save", ""]
        with tempfile.TemporaryDirectory() as directory:
            with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as server:
                try:
                    if became_ready(server):
                        return subprocess.run([program, port], timeout=60, check=False).returncode
                finally:
                    server.kill()
    print("redis-server did not start", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
