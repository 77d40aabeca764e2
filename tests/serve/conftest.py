import socket
from contextlib import ExitStack
from threading import Thread

import pytest
import uvicorn

from dst import Tracker
from dst.serve.app import create_app
from dst.serve.limits import Limits


@pytest.fixture
def serve(trained):
    """Start a real server on a free port of this machine, and return its address."""
    with ExitStack() as stack:

        def start(model=None, **limits):
            app = create_app(lambda: Tracker.load(model or trained("event")[1], precision="32-true"), Limits(**limits))
            server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            thread = Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}"

        yield start
