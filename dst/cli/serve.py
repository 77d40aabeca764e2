"""`dst serve`."""

import socket
import sys

from dst.cli.live import load_tracker, tracker_parser
from dst.errors import DstError
from dst.serve.limits import Limits


def run(command: str, args: list[str]) -> None:
    """Serve until interrupted."""
    parser = tracker_parser(command, "Track conversations over HTTP. There is no authentication.")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port (default: %(default)s)")
    parser.add_argument("--max_conversations", type=int, default=Limits.conversations, help="(default: %(default)s)")
    parser.add_argument(
        "--expiry",
        type=float,
        default=Limits.idle_seconds,
        help="seconds that an idle conversation is kept (default: %(default)s)",
    )
    options = parser.parse_args(args)
    if options.max_conversations < 1 or not options.expiry > 0:
        raise DstError("--max_conversations and --expiry must be above 0.")
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise DstError(
            f"Cannot listen on {options.host}:{options.port} ({error}). Give another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    import uvicorn

    from dst.serve.app import create_app

    with listener:
        app = create_app(
            lambda: load_tracker(options), Limits(conversations=options.max_conversations, idle_seconds=options.expiry)
        )
        host = f"[{options.host}]" if family == socket.AF_INET6 else options.host
        print(f"Serving on http://{host}:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_keep_alive=75)).run([listener])
