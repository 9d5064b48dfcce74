import json
import socket

import pytest

from jetjob import Error, Executor


def greet(listener, info):
    with listener.accept()[0] as client, client.makefile("rb") as lines:
        client.sendall(f"INFO {json.dumps(info)}\r\n".encode())
        for line in lines:
            if line == b"PING\r\n":
                client.sendall(b"PONG\r\n")
            elif line.startswith(b"PUB"):
                return


@pytest.mark.parametrize(
    ("info", "expected"),
    [
        ({"version": "2.9.30", "jetstream": True}, "version 2.9.30.*upgrade to 2.10.23"),
        ({"version": "2.10.23"}, "has no JetStream"),
    ],
)
def test_a_server_that_no_admin_could_work_with_is_refused(info, expected, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        executor = Executor("billing", nats=f"127.0.0.1:{listener.getsockname()[1]}", data_dir=tmp_path)
        listener.settimeout(60)
        executor.start()
        greet(listener, info)
        with pytest.raises(Error, match=expected):
            executor.stop()
