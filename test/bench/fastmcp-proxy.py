# Usage: fastmcp-proxy.py stdio|PORT COMMAND…
import sys

from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy

front, program, *args = sys.argv[1:]
proxy = create_proxy(Client(StdioTransport(program, args)))
if front == "stdio":
    proxy.run(show_banner=False)
else:
    proxy.run("http", host="127.0.0.1", port=int(front), show_banner=False, log_level="error")
